"""A Pydantic AI agent served by fasta2a, and fasta2a's client."""

import uuid

from fasta2a.client import A2AClient
from fasta2a.pydantic_ai import agent_to_a2a
from fasta2a.schema import stream_message_response_ta
from pydantic_ai import Agent, UserPromptPart
from pydantic_ai.models.function import FunctionModel

import script
import serving


def scripted(messages, _info):
    contents = [part.content for message in messages for part in message.parts if isinstance(part, UserPromptPart)]
    prompts = [content for content in contents if isinstance(content, str)]
    return script.chunks(prompts, [content[0].data for content in contents if isinstance(content, list)])


async def start():
    agent = Agent(FunctionModel(stream_function=scripted), name="Scripted")
    return await serving.listen(lambda port: agent_to_a2a(agent, url=f"http://127.0.0.1:{port}"))


async def converse(url, prompts, stream, file=None):
    """Resolves with the last turn's events, since this client leaves the reading of them to its user."""
    client = A2AClient(url, serving.http_client())
    files = [{"raw": file, "media_type": "image/png"}] if file else []
    context = {}
    for prompt in prompts:
        message = {"role": "user", "message_id": str(uuid.uuid4()), "parts": [{"text": prompt}, *files], **context}
        answers = (
            [one async for one in client.stream_message(message)] if stream else [await client.send_message(message)]
        )
        if "error" in answers[-1]:
            raise RuntimeError(answers[-1]["error"]["message"])
        (last,) = answers[-1]["result"].values()
        context = {"context_id": last["context_id"]}
        if last["status"]["state"] == "input-required":
            context["task_id"] = last.get("task_id") or last["id"]
    return [stream_message_response_ta.dump_python(answer, by_alias=True)["result"] for answer in answers]


serving.serve_requests(start=start, converse=converse)
