"""An Agno agent, and Agno's client."""

from dataclasses import dataclass

from agno.agent import Agent
from agno.client.a2a import A2AClient
from agno.db.in_memory import InMemoryDb
from agno.media import Image
from agno.models.base import Model
from agno.models.response import ModelResponse
from agno.os import AgentOS

import script
import serving


def prompts_of(messages):
    return [message.content for message in messages if message.role == "user"]


def drawing(messages):
    return [Image(url=script.PICTURE)] if prompts_of(messages)[-1] == "draw" else None


@dataclass
class Scripted(Model):
    id: str = "scripted"

    async def ainvoke(self, messages, **_):
        return ModelResponse(
            role="assistant", content=await script.whole(prompts_of(messages)), images=drawing(messages)
        )

    async def ainvoke_stream(self, messages, **_):
        async for word in script.chunks(prompts_of(messages)):
            yield ModelResponse(role="assistant", content=word)
        if images := drawing(messages):
            yield ModelResponse(images=images)

    def unused(self, *_, **__):
        raise NotImplementedError

    invoke = invoke_stream = _parse_provider_response = _parse_provider_response_delta = unused


async def start():
    agent = Agent(id="scripted", name="Scripted", model=Scripted(), db=InMemoryDb(), add_history_to_context=True)
    url = await serving.listen(lambda _: AgentOS(agents=[agent], a2a_interface=True, telemetry=False).get_app())
    return f"{url}/a2a/agents/scripted"


async def converse(url, prompts, stream):
    client = A2AClient(url)
    context_id = None
    for prompt in prompts:
        if stream:
            events = [event async for event in client.stream_message(prompt, context_id=context_id)]
            text = "".join(event.content or "" for event in events if event.is_content)
            # A Message is a whole answer, with no final event after it.
            state = next((event.event_type for event in events if event.is_final), "completed")
            context_id = events[-1].context_id
        else:
            result = await client.send_message(prompt, context_id=context_id)
            text, state, context_id = result.content, result.status, result.context_id
    return {"text": text, "state": state}


serving.serve_requests(start=start, converse=converse)
