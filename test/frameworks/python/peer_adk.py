"""An ADK agent, and ADK's client, on whichever major version of a2a-sdk is installed."""

import base64

from a2a.client import ClientConfig, ClientFactory
from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent, LoopAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, FunctionResponse, Part

import script
import serving


def response(text, **fields):
    return LlmResponse(content=Content(role="model", parts=[Part(text=text)]), **fields)


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        parts = [part for content in llm_request.contents if content.role == "user" for part in content.parts]
        prompts = [part.text for part in parts if part.text]
        words = []
        async for word in script.chunks(prompts, [part.inline_data.data for part in parts if part.inline_data]):
            words.append(word)
            if stream:
                yield response(word, partial=True)
        yield response("".join(words))


def streaming_executor(runner):
    def convert(*args):
        request = convert_a2a_request_to_agent_run_request(*args)
        request.run_config.streaming_mode = StreamingMode.SSE
        return request

    config = A2aAgentExecutorConfig(request_converter=convert)
    return A2aAgentExecutor(runner=runner, config=config, force_new_version=True)


def scripted_agent():
    return LlmAgent(name="scripted", model=Scripted(model="scripted"))


async def start(tokens=False):
    options = {"host": "127.0.0.1", "agent_executor_factory": streaming_executor if tokens else None}
    return await serving.listen(lambda port: to_a2a(scripted_agent(), port=port, **options))


def next_message(events, prompt, files):
    """ADK turns an agent's question into a function call, which its user answers with a response."""
    calls = [call for event in events for call in event.get_function_calls()]
    replies = [FunctionResponse(id=call.id, name=call.name, response={"result": prompt}) for call in calls]
    return Content(role="user", parts=[Part(function_response=one) for one in replies] or [Part(text=prompt), *files])


async def converse(url, prompts, stream, file=None, use_legacy=True, in_loop=False):
    # On a2a-sdk 0.3, ADK drops a factory's settings unless the factory has an HTTP client.
    async with serving.http_client() as http:
        factory = ClientFactory(ClientConfig(httpx_client=http, streaming=stream))
        agent = RemoteA2aAgent("remote", serving.card_url(url), a2a_client_factory=factory, use_legacy=use_legacy)
        if in_loop:
            agent = LoopAgent(name="loop", sub_agents=[scripted_agent(), agent], max_iterations=2)
        runner = InMemoryRunner(agent)
        session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
        files = [Part.from_bytes(data=base64.b64decode(file), mime_type="image/png")] if file else []
        events = []
        for prompt in prompts:
            message = next_message(events, prompt, files)
            turn = runner.run_async(user_id="user", session_id=session.id, new_message=message)
            events = []
            async for event in turn:
                events = [*events, event] if event.author == "remote" else []
    errors = [event.error_message for event in events if event.error_message]
    # ADK keeps no partial event in its session, and shows no thought as an answer.
    parts = [part for event in events if event.content and not event.partial for part in event.content.parts]
    text = "".join(part.text or "" for part in parts if not part.thought)
    return {"text": "\n".join(errors) or text, "state": "failed" if errors else "completed"}


serving.serve_requests(start=start, converse=converse)
