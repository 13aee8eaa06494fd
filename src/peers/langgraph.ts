import { hasCode } from '../model/errors.js';

/**
 * LangGraph's server reads a file only as 0.3 writes it, though its card offers 1.0. It refuses the other form in
 * these words, before it starts a run. See `_process_a2a_message_parts` in `langgraph_api/api/a2a.py`.
 * https://pypi.org/project/langgraph-api/0.16.7/#files
 */
export function refusesFileForm(error: unknown): boolean {
  return (
    hasCode(error, 'CONTENT_TYPE_NOT_SUPPORTED') &&
    /^Unsupported part type\..*'file' parts/.test((error as Error).message)
  );
}
