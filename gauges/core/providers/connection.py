"""HTTP to one provider. This module is slow to import, so its users import it late."""

import asyncio
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from gauges.core.config import ProviderConfig
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, dumps
from gauges.core.providers.failures import NoAnswer

CONNECT_TIMEOUT = 10.0


@dataclass(slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    text: str
    latency_ms: float


class Connection:
    """Made anywhere, then used on one event loop. It sends no credential but the provider's own."""

    def __init__(self, name: str, provider: ProviderConfig) -> None:
        try:
            self._base = URL(provider.base_url)
        except ValueError as fault:
            raise Refused(f'The base_url of provider "{name}" is not a URL: {fault}') from None
        self.address = str(self._base.with_user(None).with_query(None))
        secret = {header: _read_key(name, "headers_env", env) for header, env in provider.headers_env.items()}
        extra = {header.lower(): value for header, value in (provider.headers | secret).items()}
        self._headers = {"content-type": "application/json", "user-agent": "evalsite"} | extra
        if (provider.api_key_env or "authorization" in extra) and (self._base.user or self._base.password):
            setting = "api_key_env" if provider.api_key_env else "an Authorization header"
            raise Refused(f'Provider "{name}" has both {setting} and credentials in its base_url. Keep one.')
        if provider.api_key_env:
            self._headers["authorization"] = f"Bearer {_read_key(name, 'api_key_env', provider.api_key_env)}"
        self._proxy = proxy_for(self.address)
        if self._proxy and not re.match(r"https?://", self._proxy, re.IGNORECASE):
            variable = f"{self._base.scheme.upper()}_PROXY"
            raise Refused(f"{variable} must start with http:// or https://, as in http://proxy.example:3128.")
        self._session: aiohttp.ClientSession | None = None

    def use_anthropic_headers(self) -> None:
        """From now on, send the key as Anthropic's own API takes it."""
        key = self._headers.pop("authorization").removeprefix("Bearer ")
        self._headers = {"x-api-key": key, "anthropic-version": "2023-06-01"} | self._headers

    async def send(self, path: str, body: JSON, timeout: float) -> Response:
        """POST the body, or GET without one. Raises NoAnswer, or TimeoutError if the server is merely slow."""
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
            )
        content = None if body is None else dumps(body).encode()
        started = time.perf_counter()
        try:
            async with (
                asyncio.timeout(timeout),
                self._session.request(
                    "GET" if body is None else "POST",
                    self._base.with_path(f"{self._base.path.rstrip('/')}/{path}", keep_query=True),
                    data=content,
                    headers=self._headers,
                    proxy=self._proxy,
                    allow_redirects=False,
                    timeout=aiohttp.ClientTimeout(connect=min(CONNECT_TIMEOUT, timeout * 0.9)),
                ) as response,
            ):
                text = (await response.read()).decode(errors="replace")
        except aiohttp.ClientError as fault:
            raise self._no_answer(fault) from None
        return Response(response.status, response.headers, text, (time.perf_counter() - started) * 1000)

    def _no_answer(self, fault: aiohttp.ClientError) -> NoAnswer:
        said = str(fault).replace(str(self._base), self.address) or type(fault).__name__
        if isinstance(fault, aiohttp.ClientConnectorCertificateError):
            advice = "Its certificate is not trusted. Point SSL_CERT_FILE at your authority's, or correct base_url."
            return NoAnswer(said, advice, lasting=True)
        if isinstance(fault, aiohttp.ClientSSLError):
            return NoAnswer(said, "Check whether base_url should start with http:// instead.", lasting=True)
        if isinstance(fault, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
            # A proxy's address may hold its password, so the fault's own words are left out.
            variable = f"{self._base.scheme.upper()}_PROXY"
            return NoAnswer("its proxy gave no connection", f"Check {variable}, or add the host to NO_PROXY.")
        if isinstance(fault, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.InvalidURL):
            return NoAnswer(said, "Start the server, or correct base_url in evalsite.toml.")
        return NoAnswer(said, "Check the server and the network, or wait until they recover.", sent=True)

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()
            self._session = None


def proxy_for(url: str) -> str | None:
    """aiohttp's own trust_env would look the proxy up for every request, and send ~/.netrc's passwords."""
    parts = urlsplit(url)
    direct = parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc.rpartition("@")[2])
    return None if direct else getproxies().get(parts.scheme)


def _read_key(provider: str, setting: str, variable: str) -> str:
    # Keys such as gsk_3fA9… would pass for names, and the next refusal would show them.
    if not variable.isidentifier() or (variable not in os.environ and re.search(r"[^\W_]{24}", variable)):
        raise Refused(f'{setting} of provider "{provider}" must be the name of an environment variable, not a key.')
    key = os.environ.get(variable, "").strip()
    if not key:
        raise Refused(f'Provider "{provider}" needs a key: set {variable} in the environment that starts evalsite.')
    if not (key.isascii() and key.isprintable()):
        raise Refused(f"{variable} holds a character that no key has, such as a line break or a curly quote.")
    return key
