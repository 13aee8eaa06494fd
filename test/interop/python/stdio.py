"""A peer's end of the protocol that ../peers.js describes."""

import asyncio
import json
import os
import sys


async def serve_requests(operations, describe_error=lambda error: type(error).__name__):
    # Libraries print to stdout, which carries the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    reader = asyncio.StreamReader(limit=2**26)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)

    async def answer(request):
        try:
            outcome = {"result": await operations[request["op"]](**request["args"])}
        except Exception as error:  # noqa: BLE001 - whatever the SDK raises is the result
            outcome = {"error": {"type": describe_error(error), "message": str(error)}}
        print(json.dumps({"id": request["id"], **outcome}), file=answers, flush=True)

    calls = set()
    while line := await reader.readline():
        call = asyncio.create_task(answer(json.loads(line)))
        calls.add(call)
        call.add_done_callback(calls.discard)
    # The tests have gone, and servers and open calls must not keep this process alive.
    os._exit(0)
