"""The graph that LangGraph's server runs."""

import base64

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.graph import START, MessagesState, StateGraph

import script


class Scripted(BaseChatModel):
    _llm_type = "scripted"

    async def _astream(self, messages, *_, **__):
        blocks = [block for message in messages if message.type == "human" for block in message.content_blocks]
        prompts = [block["text"] for block in blocks if block["type"] == "text"]
        files = [base64.b64decode(block["base64"]) for block in blocks if "base64" in block]
        async for word in script.chunks(prompts, files):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))

    def _generate(self, *_, **__):
        raise NotImplementedError


async def respond(state):
    return {"messages": [await Scripted().ainvoke(state["messages"], stream=True)]}


graph = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond").compile()
