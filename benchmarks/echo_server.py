"""A model that takes 100 ms to repeat the text between <q> and </q>, in a process of its own."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from benchmarks.workloads import CALL_SECONDS


@contextmanager
def echo_server() -> Iterator[str]:
    """Gives its base URL."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.terminate()


def take_window(url: str) -> tuple[int, float]:
    """The calls since this was last asked, and the seconds from the first request to the last reply."""
    with urllib.request.urlopen(f"{url}/window") as response:
        calls, seconds = json.load(response)
    return calls, seconds


def serve() -> None:
    calls: list[tuple[float, float]] = []

    async def answer(request: web.BaseRequest) -> web.Response:
        if request.method == "GET":
            window = [len(calls), max(end for _, end in calls) - min(start for start, _ in calls)]
            calls.clear()
            return web.json_response(window)
        began = time.monotonic()
        asked = json.dumps((await request.json())["messages"])
        text = re.findall("<q>(.*?)</q>", asked)[-1]
        # DSPy asks for its output field between tags.
        message = {"role": "assistant", "content": f"<answer>\n{text}\n</answer>" if "<answer>" in asked else text}
        await asyncio.sleep(CALL_SECONDS)
        calls.append((began, time.monotonic()))
        choices = [{"index": 0, "finish_reason": "stop", "message": message}]
        usage = {"prompt_tokens": 25, "completion_tokens": 20, "total_tokens": 45}
        reply = {"id": "echo", "object": "chat.completion", "created": 0, "model": "echo"}
        return web.json_response(reply | {"choices": choices, "usage": usage})

    async def listen() -> None:
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        await asyncio.get_running_loop().create_server(web.Server(answer, access_log=None), sock=listener, backlog=1024)
        print(listener.getsockname()[1], flush=True)
        await asyncio.Event().wait()

    asyncio.run(listen())


if __name__ == "__main__":
    serve()
