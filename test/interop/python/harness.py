"""What the Python peers share."""

import asyncio
import functools
import hashlib
import json
import socket

import grpc
import uvicorn
from starlette.responses import JSONResponse


def digest(content):
    return hashlib.sha256(content).hexdigest()


def chunks(count):
    """Yields each chunk's text, with its `append` and `last_chunk`."""
    for index in range(count):
        yield f"{index} ", {"append": index > 0, "last_chunk": index == count - 1}


class KeyCheck(grpc.aio.ServerInterceptor):
    def __init__(self, key):
        self.key = key

    async def intercept_service(self, continuation, details):
        if not self.key or dict(details.invocation_metadata).get("x-api-key") == self.key:
            return await continuation(details)

        async def refuse(_request, context):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "No key")

        return grpc.unary_unary_rpc_method_handler(refuse)


class Listeners:
    """The loopback ports of one agent, bound first so that its card can name them."""

    running = set()  # noqa: RUF012 - shared, to keep every server from the garbage collector

    def __init__(self, binding, key):
        self.key = key
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = self.address = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        self.grpc = None
        if binding == "GRPC":
            self.grpc = grpc.aio.server(interceptors=[KeyCheck(key)])
            self.address = f"127.0.0.1:{self.grpc.add_insecure_port('127.0.0.1:0')}"

    def card(self, template):
        return json.loads(json.dumps(template).replace("{address}", self.address))

    async def start(self, app):
        async def guarded(scope, receive, send):
            has_key = dict(scope["headers"]).get(b"x-api-key", b"").decode() == self.key
            allowed = not self.key or has_key or scope["path"].startswith("/.well-known/")
            await (app if allowed else JSONResponse({"message": "No key"}, 401))(scope, receive, send)

        server = uvicorn.Server(uvicorn.Config(guarded, lifespan="off", log_level="error"))
        self.task = asyncio.create_task(server.serve([self.socket]))
        if self.grpc:
            await self.grpc.start()
        self.running.add(self)
        return self.url


def channel_factory(headers):
    """Opens plaintext gRPC channels that add `headers` to every call."""

    async def intercept(_self, continuation, details, request):
        metadata = grpc.aio.Metadata(*(details.metadata or ()), *headers.items())
        return await continuation(details._replace(metadata=metadata), request)

    # grpc.aio files each interceptor under one kind of call only.
    class Unary(grpc.aio.UnaryUnaryClientInterceptor):
        intercept_unary_unary = intercept

    class Stream(grpc.aio.UnaryStreamClientInterceptor):
        intercept_unary_stream = intercept

    return functools.cache(lambda address: grpc.aio.insecure_channel(address, interceptors=[Unary(), Stream()]))


def timeout(patient):
    """A busy machine needs more than httpx's default of 5 s, unless that default is what a test is about."""
    return {"timeout": 25} if patient else {}
