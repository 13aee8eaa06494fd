"""A client and an agent on a2a-sdk 0.3."""

import asyncio
import base64

import grpc
import httpx
from a2a import types
from a2a.client import A2ACardResolver, AuthInterceptor, ClientConfig, ClientFactory, CredentialService
from a2a.client.errors import A2AClientHTTPError, A2AClientJSONRPCError
from a2a.grpc.a2a_pb2_grpc import add_A2AServiceServicer_to_server
from a2a.server import tasks
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.utils import new_task

import harness
import stdio


def text_part(text):
    return types.Part(root=types.TextPart(text=text))


class Scripted(AgentExecutor):
    async def execute(self, context, event_queue):
        parts = context.message.parts
        command, _, argument = getattr(parts[0].root, "text", "").partition(" ")
        if not context.current_task:
            await event_queue.enqueue_event(new_task(context.message))
        task = tasks.TaskUpdater(event_queue, context.task_id, context.context_id)
        await task.start_work()
        if command == "ask":
            return await task.requires_input(task.new_agent_message([text_part("Which city?")]), final=True)
        if command == "fail":
            return await task.failed(task.new_agent_message([text_part("It went wrong")]))
        if command == "wait":
            await asyncio.Event().wait()
        if command == "chunks":
            for text, flags in harness.chunks(int(argument)):
                await task.add_artifact([text_part(text)], "answer", **flags)
        else:
            files = [base64.b64decode(part.root.file.bytes) for part in parts if part.root.kind == "file"]
            await task.add_artifact([*parts, *(text_part(harness.digest(file)) for file in files)], "answer")
        return await task.complete()

    async def cancel(self, context, event_queue):
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def start_agent(binding, card, key):
    listeners = harness.Listeners(binding, key)
    card = types.AgentCard.model_validate(listeners.card(card))
    webhooks = tasks.InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Scripted(),
        tasks.InMemoryTaskStore(),
        push_config_store=webhooks,
        push_sender=tasks.BasePushNotificationSender(httpx.AsyncClient(), webhooks),
    )
    if binding == "HTTP+JSON":
        return await listeners.start(A2ARESTFastAPIApplication(card, handler).build())
    app = A2AStarletteApplication(card, handler).build()
    if binding == "GRPC":
        add_A2AServiceServicer_to_server(GrpcHandler(card, handler), listeners.grpc)
        app.router.routes = [route for route in app.routes if route.path != "/"]
    return await listeners.start(app)


class Credentials(CredentialService):
    def __init__(self, by_scheme):
        self.by_scheme = by_scheme

    async def get_credentials(self, security_scheme_name, context):
        return self.by_scheme.get(security_scheme_name)


clients = {}
# Loading the trust store for each client would take most of the run.
tls = httpx.create_ssl_context()


def dump(model):
    return model.model_dump(mode="json", exclude_none=True)


async def connect(client, url, binding, headers, credentials, patient=True):
    http = httpx.AsyncClient(headers=headers, verify=tls, **harness.timeout(patient))
    card = await A2ACardResolver(http, url).get_agent_card()
    settings = {
        "httpx_client": http,
        "supported_transports": [binding],
        "grpc_channel_factory": harness.channel_factory(headers),
    }
    interceptors = [AuthInterceptor(Credentials(credentials))]

    # The SDK takes streaming, waiting and webhooks by client, not by call.
    def create(**config):
        return ClientFactory(ClientConfig(**settings, **config)).create(card, interceptors=interceptors)

    # An agent that lacks the binding fails here, as part of discovery.
    create()
    clients[client] = create
    return dump(card)


async def events(client, params, streaming):
    request = types.MessageSendParams.model_validate(params)
    webhook = request.configuration.push_notification_config
    sender = clients[client](
        streaming=streaming,
        polling=not request.configuration.blocking,
        push_notification_configs=[webhook] if webhook else [],
    )
    found = sender.send_message(request.message)
    return [dump((event[1] or event[0]) if isinstance(event, tuple) else event) async for event in found]


async def send(client, params):
    return (await events(client, params, streaming=False))[0]


async def stream(client, params):
    return await events(client, params, streaming=True)


async def last_of_stream(client, params):
    """The task as the SDK has put it together, or the one message."""
    found = clients[client](streaming=True).send_message(types.MessageSendParams.model_validate(params).message)
    last = [event async for event in found][-1]
    return [dump(last[0] if isinstance(last, tuple) else last)]


def unary(method, model):
    async def call(client, params):
        return dump(await getattr(clients[client](), method)(model.model_validate(params)))

    return call


def describe_error(error):
    if isinstance(error, A2AClientJSONRPCError):
        return f"JSON-RPC {error.error.code}"
    if isinstance(error, A2AClientHTTPError):
        return f"HTTP {error.status_code}"
    if isinstance(error, grpc.aio.AioRpcError):
        return f"gRPC {error.code().name}"
    return type(error).__name__


OPERATIONS = {
    "startAgent": start_agent,
    "connect": connect,
    "send": send,
    "stream": stream,
    "lastOfStream": last_of_stream,
    "get": unary("get_task", types.TaskQueryParams),
    "cancel": unary("cancel_task", types.TaskIdParams),
    "setWebhook": unary("set_task_callback", types.TaskPushNotificationConfig),
}

asyncio.run(stdio.serve_requests(OPERATIONS, describe_error))
