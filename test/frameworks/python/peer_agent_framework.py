"""A Microsoft Agent Framework agent, and that framework's client."""

import base64

from a2a import types
from a2a.client import A2ACardResolver
from a2a.server import routes
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from agent_framework import Agent, BaseChatClient, ChatResponse, ChatResponseUpdate, Content, HistoryProvider, Message
from agent_framework_a2a import A2AAgent, A2AAgentSession, A2AExecutor
from starlette.applications import Starlette

import script
import serving


class Scripted(BaseChatClient):
    def _inner_get_response(self, *, messages, stream, **_):
        prompts = [message.text for message in messages if message.role == "user"]

        async def updates():
            async for word in script.chunks(prompts):
                yield ChatResponseUpdate(role="assistant", contents=[Content.from_text(word)])

        async def response():
            return ChatResponse(messages=[Message("assistant", [await script.whole(prompts)])])

        return self._build_response_stream(updates()) if stream else response()


class History(HistoryProvider):
    """The executor makes a new session for each turn, so the history has to live outside it."""

    def __init__(self):
        super().__init__("history")
        self.by_session = {}

    async def get_messages(self, session_id, **_):
        return list(self.by_session.get(session_id, []))

    async def save_messages(self, session_id, messages, **_):
        self.by_session.setdefault(session_id, []).extend(messages)


async def start(tokens=False):
    def create_app(port):
        url = f"http://127.0.0.1:{port}/"
        card = types.AgentCard(
            name="Scripted",
            description="Follows a script",
            version="1.0.0",
            default_input_modes=["text"],
            default_output_modes=["text"],
            capabilities=types.AgentCapabilities(streaming=True),
            supported_interfaces=[types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")],
            skills=[types.AgentSkill(id="script", name="Script", description="Follows a script", tags=["test"])],
        )
        executor = A2AExecutor(Agent(client=Scripted(), context_providers=[History()]), stream=tokens)
        handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
        return Starlette(routes=[*routes.create_agent_card_routes(card), *routes.create_jsonrpc_routes(handler, "/")])

    return await serving.listen(create_app)


async def converse(url, prompts, stream, file=None):
    async with serving.http_client() as http:
        card = await A2ACardResolver(http, url).get_agent_card()
    files = [Content.from_data(base64.b64decode(file), "image/png")] if file else []
    session = A2AAgentSession()
    async with A2AAgent(agent_card=card) as agent:
        for prompt in prompts:
            message = Message("user", [Content.from_text(prompt), *files])
            if stream:
                updates = agent.run(message, session=session, stream=True)
                text = "".join([update.text async for update in updates])
                final = (await updates.get_final_response()).text
                if final != text:
                    raise ValueError(f"The updates say {text!r}, and the final response {final!r}")
            else:
                text = (await agent.run(message, session=session)).text
    state = types.TaskState.Name(session.task_state or types.TASK_STATE_COMPLETED)
    return {"text": text, "state": state.removeprefix("TASK_STATE_").lower()}


serving.serve_requests(start=start, converse=converse)
