"""A Strands agent, and Strands' client."""

import base64

from strands import Agent
from strands.agent.a2a_agent import A2AAgent
from strands.models import Model
from strands.multiagent.a2a import A2AServer

import script
import serving


class Scripted(Model):
    async def stream(self, messages, *_, **__):
        blocks = [block for message in messages if message["role"] == "user" for block in message["content"]]
        prompts = [block["text"] for block in blocks if "text" in block]
        files = [block["image"]["source"]["bytes"] for block in blocks if "image" in block]
        yield {"messageStart": {"role": "assistant"}}
        async for word in script.chunks(prompts, files):
            yield {"contentBlockDelta": {"delta": {"text": word}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn"}}

    def get_config(self):
        return {}

    def unused(self, *_, **__):
        raise NotImplementedError

    update_config = structured_output = unused


def create_agent(_context_id):
    return Agent(model=Scripted(), name="Scripted", description="Follows a script", callback_handler=None)


async def start(tokens=False):
    def create_app(port):
        server = A2AServer(agent_factory=create_agent, port=port, enable_a2a_compliant_streaming=tokens)
        return server.to_starlette_app()

    return await serving.listen(create_app)


async def converse(url, prompts, stream, file=None):
    files = [{"image": {"format": "png", "source": {"bytes": base64.b64decode(file)}}}] if file else []
    result = await A2AAgent(url).invoke_async([{"text": prompts[-1]}, *files])
    text = "".join(block["text"] for block in result.message["content"])
    return {"text": text, "state": result.state.get("a2a_task_state", "completed")}


serving.serve_requests(start=start, converse=converse)
