"""A LangGraph agent on `langgraph dev`, which runs in a thread so that it ends with this process."""

import asyncio
import json
import socket
import threading
from pathlib import Path

import httpx
from langgraph_cli.cli import cli

import serving

HERE = Path(__file__).parent


async def start():
    config = {"dependencies": [str(HERE)], "graphs": {"scripted": f"{HERE}/graph.py:graph"}}
    Path("langgraph.json").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    args = f"dev --port {port} --no-browser --no-reload --allow-blocking --n-jobs-per-worker 50".split()
    server = threading.Thread(target=cli, args=[args], daemon=True)
    server.start()
    async with serving.http_client(base_url=f"http://127.0.0.1:{port}") as http:
        while server.is_alive():
            try:
                if assistants := (await http.post("/assistants/search", json={})).json():
                    return f"http://127.0.0.1:{port}/a2a/{assistants[0]['assistant_id']}"
            except httpx.TransportError:
                pass
            await asyncio.sleep(0.2)
    raise RuntimeError("The server did not start")


serving.serve_requests(start=start)
