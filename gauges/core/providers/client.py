"""Chat calls, with bounded concurrency and retries."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn

from gauges.core import jsontext
from gauges.core.config import Config
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers.failures import Failure, NoAnswer, read_failure, unreachable
from gauges.core.providers.limit import Limit
from gauges.core.providers.prices import find_price, require_provider, spend, split_model
from gauges.core.providers.reply import Reply, read_reply
from gauges.core.providers.secrets import Secrets

FIRST_WAIT = 0.5
LONGEST_WAIT = 60.0


class ModelClient:
    """Made anywhere, then used on one event loop."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._limits = {name: Limit(provider.concurrency) for name, provider in config.providers.items()}
        self._providers: dict[str, _Provider] = {}

    def limit(self, provider: str) -> Limit:
        require_provider(self.config, provider)
        return self._limits[provider]

    def prepare(self, provider: str) -> None:
        """Do the slow import and read the key now, rather than on the loop. Raises Refused."""
        if provider not in self._providers:
            self._providers[provider] = _Provider(provider, self.config, self.limit(provider))

    async def chat(
        self,
        model: str,
        messages: Sequence[Mapping[str, JSON]],
        settings: Mapping[str, JSON],
        schema: JSON = None,
        timeout: float | None = None,
        *,
        defaults: Mapping[str, JSON] | None = None,
    ) -> Reply:
        """Call provider/model. A fault of this call is the Reply's error; only Unavailable is raised.

        `settings` are always sent. `defaults` and `schema` are left out for a model that rejects them by name.
        """
        try:
            provider, name = split_model(self.config, model)
            self.prepare(provider)
        except Refused as fault:
            raise Unavailable(str(fault)) from None
        optional = dict(defaults or {})
        if schema is not None:
            optional["response_format"] = {"type": "json_schema", "json_schema": schema}
        body = {**settings, "model": name, "messages": list(messages)}
        reply = await self._providers[provider].call(body, optional, timeout)
        reply.spend = spend(find_price(self.config, model), reply.usage)
        return reply

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.connection.close()


class _Outage:
    """Shared by the calls that began before it, so that they all stop together while later ones try afresh."""

    def __init__(self) -> None:
        self.reason = ""
        self.found = asyncio.Event()


class _Provider:
    def __init__(self, name: str, config: Config, limit: Limit) -> None:
        from gauges.core.providers.connection import Connection

        self._name = name
        self._section = config.providers[name]
        self.connection = Connection(name, self._section)
        self._secrets = Secrets(config)
        self._limit = limit
        self._outage = _Outage()
        self._answered = 0
        self._rejected: defaultdict[str, set[str]] = defaultdict(set)

    async def call(self, body: dict[str, JSON], optional: dict[str, JSON], timeout: float | None) -> Reply:
        outage, retries = self._outage, 0
        rejected = self._rejected[body["model"]]
        suspects: set[str] = set()
        # A call keeps its place while it waits to retry, which eases the load on a struggling server.
        async with self._limit:
            answered = self._answered
            while not outage.found.is_set():
                offered = {key: value for key, value in optional.items() if key not in {*body, *rejected, *suspects}}
                status, result = await self._attempt(offered | body, timeout)
                if isinstance(result, Reply):
                    # An error may name a setting by chance, so only an answer without it proves the blame.
                    if status == 200:
                        rejected |= suspects
                    return result
                if status in (400, 422) and (named := _named_in(result.what, offered)):
                    suspects |= named
                    continue
                if result.kind == "input":
                    return Reply(error=f'Provider "{self._name}" {result.what}.')
                if status == 429 and self._answered > answered:
                    # Others are getting through, so the provider is busy rather than unavailable.
                    answered, retries = self._answered, 0
                wait = max(result.retry_after or 0, min(FIRST_WAIT * 2**retries, 30) * random.uniform(0.75, 1))
                if result.kind == "permanent" or retries >= self._section.retries or wait > LONGEST_WAIT:
                    self._give_up(outage, result)
                retries += 1
                with suppress(TimeoutError):
                    await asyncio.wait_for(outage.found.wait(), wait)
        raise Unavailable(outage.reason)

    async def _attempt(self, body: dict[str, JSON], timeout: float | None) -> tuple[int | None, Reply | Failure]:
        seconds = min(timeout or self._section.timeout, self._section.timeout)
        try:
            response = await self.connection.send("chat/completions", body, seconds)
        except NoAnswer as fault:
            return None, unreachable(fault)
        except TimeoutError:
            whose = "" if seconds == timeout else f', the timeout of provider "{self._name}"'
            return None, Reply(error=f"The model timed out: no reply within {seconds:g} s{whose}.")
        status, completion = response.status, None
        if status == 200:
            with suppress(ValueError):
                completion = jsontext.loads(response.text)
            if reply := read_reply(self._secrets.hide_within(completion)):
                self._answered += 1
                reply.latency_ms = response.latency_ms
                return status, reply
            match completion:
                case {"error": {"code": int(code)}}:  # Some gateways send their errors with status 200.
                    status = code
        return status, read_failure(status, response.headers, self._secrets.hide(response.text), self._section)

    def _give_up(self, outage: _Outage, failure: Failure) -> NoReturn:
        if not outage.found.is_set():
            asked = f" It asks for a wait of {failure.retry_after:.0f} s." if (failure.retry_after or 0) >= 1 else ""
            outage.reason = self._secrets.hide(
                f'Provider "{self._name}" at {self.connection.address} {failure.what}.{asked} {failure.advice}'
            )
            outage.found.set()
            self._limit.turn_away(outage.reason)
            self._outage = _Outage()
        raise Unavailable(outage.reason)


def _named_in(complaint: str, offered: Mapping[str, JSON]) -> set[str]:
    complaint = complaint.replace("json_schema", "response_format")
    return {key for key in offered if key in complaint}
