"""Takes the OpenTelemetry spans of an exec program, on a loopback port with an address for each running case."""

import asyncio
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gauges.core.errors import Refused
from gauges.core.traces import otlp
from runs.programs.host.spans import origin

ENDPOINT, PROTOCOL = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"
DEFAULT_SERVER = "http://127.0.0.1:8765"


def own_servers(workspace: Path) -> list[str]:
    """Where a program may expect evalsite: at its default, at EVALSITE_URL, and where it last ran here."""
    urls = [DEFAULT_SERVER, os.environ.get("EVALSITE_URL", "")]
    with suppress(OSError, ValueError):
        urls.append((workspace / ".evalsite" / "up.lock").read_text())
    return [origin(url) for url in urls if url.strip()]


@dataclass
class Delivery:
    """What one case sent. `environment` leads its exporter here."""

    environment: Mapping[str, str] = field(default_factory=dict)
    bodies: list[tuple[bytes, str]] = field(default_factory=list)
    size: int = 0

    @property
    def is_cut(self) -> bool:
        return self.size > otlp.MOST_BYTES

    def spans(self) -> list[otlp.Span]:
        """Raises Refused."""
        return [span for body, content_type in self.bodies for span in otlp.decode(body, content_type, "")]


class Collector:
    """It stays shut if the environment sends spans to another collector than evalsite."""

    def __init__(self, workspace: Path) -> None:
        named = os.environ.get(ENDPOINT) or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
        protocol = os.environ.get(PROTOCOL) or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        self._is_wanted = origin(named) in own_servers(workspace) if named else protocol != "grpc"
        self._protocol = "http/json" if protocol == "http/json" else "http/protobuf"
        self._deliveries: dict[str, Delivery] = {}
        self._listener: asyncio.Server | None = None
        self._server: Any = None
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        async with self._opening:
            if self._is_wanted and self._listener is None:
                with suppress(OSError):
                    self._listener = await asyncio.get_running_loop().create_server(self._connection, "127.0.0.1", 0)

    @contextmanager
    def delivery(self) -> Iterator[Delivery]:
        if self._listener is None:
            yield Delivery()
            return
        path = f"/{secrets.token_hex(16)}/v1/traces"
        url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}{path}"
        self._deliveries[path] = Delivery({ENDPOINT: url, PROTOCOL: self._protocol})
        try:
            yield self._deliveries[path]
        finally:
            del self._deliveries[path]

    async def close(self) -> None:
        if self._listener:
            self._listener.close()
        if self._server:
            await self._server.shutdown(0.01)
        self._listener = self._server = None

    def _connection(self) -> asyncio.BaseProtocol:
        """The slow import waits for the first span."""
        from aiohttp import web

        self._server = self._server or web.Server(self._receive, access_log=None)
        return self._server()

    async def _receive(self, request: Any) -> Any:
        from aiohttp import web

        if request.method != "POST" or (delivery := self._deliveries.get(request.path)) is None:
            return web.Response(status=404)
        body = bytearray()
        async for chunk in request.content.iter_any():
            body += chunk
            delivery.size += len(chunk)
            if delivery.is_cut:
                return web.Response(status=413)
        try:
            answer, content_type = otlp.success(request.content_type)
        except Refused as refusal:
            return web.Response(status=415, text=str(refusal))
        delivery.bodies.append((bytes(body), content_type))
        return web.Response(body=answer, content_type=content_type)
