"""What the Python peers share. What they do is described in ../agents.js and ../clients.js."""

import asyncio
import socket

import httpx
import uvicorn

import stdio

servers = set()
# Loading the trust store for each client would take much of the run.
tls = httpx.create_ssl_context()


def http_client(**options):
    """With more patience than httpx's 5 s, for a busy machine."""
    return httpx.AsyncClient(timeout=60, verify=tls, **options)


async def listen(create_app):
    """Serves `create_app(port)` on a free loopback port, and returns its URL."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    server = uvicorn.Server(uvicorn.Config(create_app(port), log_level="error", timeout_keep_alive=600))
    serving = asyncio.create_task(server.serve([listener]))
    servers.add(serving)
    while not server.started:
        if serving.done():
            raise RuntimeError("The server did not start")
        await asyncio.sleep(0.02)
    return f"http://127.0.0.1:{port}"


def serve_requests(**operations):
    asyncio.run(stdio.serve_requests(operations))


def card_url(url):
    return url if url.endswith(".json") else f"{url.rstrip('/')}/.well-known/agent-card.json"
