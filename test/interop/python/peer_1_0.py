"""A client and an agent on a2a-sdk 1.x."""

import asyncio

import httpx
from a2a import types
from a2a.client import AuthInterceptor, ClientConfig, ClientFactory, CredentialService
from a2a.helpers import new_task_from_user_message
from a2a.server import routes, tasks
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.types.a2a_pb2_grpc import add_A2AServiceServicer_to_server
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette

import harness
import stdio


class Scripted(AgentExecutor):
    async def execute(self, context, event_queue):
        parts = context.message.parts
        command, _, argument = parts[0].text.partition(" ")
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = tasks.TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        if command == "ask":
            return await task.requires_input(task.new_agent_message([types.Part(text="Which city?")]))
        if command == "fail":
            return await task.failed(task.new_agent_message([types.Part(text="It went wrong")]))
        if command == "wait":
            await asyncio.Event().wait()
        if command == "chunks":
            for text, flags in harness.chunks(int(argument)):
                await task.add_artifact([types.Part(text=text)], "answer", **flags)
        else:
            digests = [types.Part(text=harness.digest(part.raw)) for part in parts if part.HasField("raw")]
            await task.add_artifact([*parts, *digests], "answer")
        return await task.complete()

    async def cancel(self, context, event_queue):
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def start_agent(binding, card, key):
    listeners = harness.Listeners(binding, key)
    card = ParseDict(listeners.card(card), types.AgentCard())
    webhooks = tasks.InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Scripted(),
        tasks.InMemoryTaskStore(),
        card,
        push_config_store=webhooks,
        push_sender=tasks.BasePushNotificationSender(httpx.AsyncClient(), webhooks),
    )
    served = routes.create_agent_card_routes(card)
    if binding == "JSONRPC":
        served += routes.create_jsonrpc_routes(handler, "/")
    elif binding == "HTTP+JSON":
        served += routes.create_rest_routes(handler)
    else:
        add_A2AServiceServicer_to_server(GrpcHandler(handler), listeners.grpc)
    return await listeners.start(Starlette(routes=served))


class Credentials(CredentialService):
    def __init__(self, by_scheme):
        self.by_scheme = by_scheme

    async def get_credentials(self, security_scheme_name, context):
        return self.by_scheme.get(security_scheme_name)


clients = {}
# Loading the trust store for each client would take most of the run.
tls = httpx.create_ssl_context()


async def connect(client, url, binding, headers, credentials, patient=True):
    settings = {
        "httpx_client": httpx.AsyncClient(headers=headers, verify=tls, **harness.timeout(patient)),
        "supported_protocol_bindings": [binding],
        "grpc_channel_factory": harness.channel_factory(headers),
    }
    interceptors = [AuthInterceptor(Credentials(credentials))]
    # The SDK streams or not by client, not by call.
    streaming = await ClientFactory(ClientConfig(**settings)).create_from_url(url, interceptors)
    card = streaming._card
    waiting = ClientFactory(ClientConfig(streaming=False, **settings)).create(card, interceptors)
    clients[client] = {True: streaming, False: waiting}
    return MessageToDict(card)


async def events(client, params, streaming):
    found = clients[client][streaming].send_message(ParseDict(params, types.SendMessageRequest()))
    return [MessageToDict(event) async for event in found]


async def send(client, params):
    return (await events(client, params, streaming=False))[0]


async def stream(client, params):
    return await events(client, params, streaming=True)


def unary(method, model):
    async def call(client, params):
        return MessageToDict(await getattr(clients[client][False], method)(ParseDict(params, model())))

    return call


OPERATIONS = {
    "startAgent": start_agent,
    "connect": connect,
    "send": send,
    "stream": stream,
    "get": unary("get_task", types.GetTaskRequest),
    "cancel": unary("cancel_task", types.CancelTaskRequest),
    "setWebhook": unary("create_task_push_notification_config", types.TaskPushNotificationConfig),
}

asyncio.run(stdio.serve_requests(OPERATIONS))
