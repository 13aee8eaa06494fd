/**
 * Vertex AI Agent Engine has no public card. It serves one only here, under the agent's URL and behind its token.
 * Other agents have their extended card at this route of 0.3.
 * https://github.com/googleapis/python-aiplatform/blob/main/vertexai/preview/reasoning_engines/templates/a2a.py
 */
export const VERTEX_CARD_PATH = '/v1/card';
