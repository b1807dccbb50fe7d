"""A scriptable OpenAI-compatible server on a loopback port.

    with ModelServer(lambda request: Answer(request.text.upper(), delay=0.1)) as server:
        ...  # base_url = server.url
    assert len(server.requests) == 3

`reply` is an Answer, a string (the content), a dict (the content, as JSON), a list of these (one for each request,
and the last for all that follow) or a function from a Request to one. It may be replaced while the server runs.
"""

import asyncio
import json
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web


@dataclass
class Request:
    number: int  # from 1
    body: dict
    headers: dict  # names in lower case
    at: float  # time.monotonic()

    @property
    def text(self):
        """The last message's content."""
        return self.body["messages"][-1]["content"]


@dataclass
class Answer:
    """With a status other than 200, `content` is the error's message. `body` replaces the whole response."""

    content: str | dict | None = "ok"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    usage: dict | None = field(default_factory=lambda: {"prompt_tokens": 10, "completion_tokens": 5})
    finish_reason: str = "stop"
    refusal: str | None = None
    body: str | dict | list | None = None
    model: str | None = None
    drop: bool = False

    def payload(self, model):
        if self.body is not None:
            return self.body
        if self.status != 200:
            return {"error": {"message": self.content}}
        content = json.dumps(self.content) if isinstance(self.content, dict) else self.content
        message = {"role": "assistant", "content": content, "refusal": self.refusal}
        usage = self.usage
        if usage and "prompt_tokens" in usage:
            usage = {"total_tokens": usage["prompt_tokens"] + usage.get("completion_tokens", 0)} | usage
        return {
            "id": "chatcmpl-mock",
            "object": "chat.completion",
            "created": 0,
            "model": self.model or model,
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish_reason}],
            "usage": usage,
        }


class ModelServer:
    """`requests` holds the chat requests so far, and `peak` the most that were open at once."""

    def __init__(self, reply="ok", *, models=("small",), models_status=200):
        self.reply = reply
        self.models = models
        self.models_status = models_status
        self.requests = []
        self.peak = 0
        self._open = 0

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self, listener):
        app = web.Application(client_max_size=2**27)
        app.add_routes([web.post("/v1/chat/completions", self._chat), web.get("/v1/models", self._list_models)])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=1024).start()

    async def _list_models(self, _):
        listing = {"object": "list", "data": [{"id": name, "object": "model"} for name in self.models]}
        return web.json_response(listing, status=self.models_status)

    async def _chat(self, http):
        body = await http.json()
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = Request(len(self.requests) + 1, body, headers, time.monotonic())
        self.requests.append(request)
        self._open += 1
        self.peak = max(self.peak, self._open)
        try:
            answer = self._answer(request)
            await asyncio.sleep(answer.delay)
        finally:
            self._open -= 1
        if answer.drop:
            http.transport.close()
        payload = answer.payload(body.get("model"))
        respond = web.Response if isinstance(payload, str) else web.json_response
        text = payload if isinstance(payload, str) else json.dumps(payload)
        return respond(text=text, status=answer.status, headers=answer.headers)

    def _answer(self, request):
        reply = self.reply(request) if callable(self.reply) else self.reply
        if isinstance(reply, list):
            reply = reply[min(request.number, len(reply)) - 1]
        return reply if isinstance(reply, Answer) else Answer(reply)


@contextmanager
def refusing_url():
    """A base URL whose port is bound here but not listening, so that every connection is refused."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"
