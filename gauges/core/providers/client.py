"""Chat calls, with bounded concurrency and retries."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from gauges.core import jsontext
from gauges.core.config import Config, Price
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers.bill import Bill, Refusal, UnknownCost, current_bill
from gauges.core.providers.failures import Failure, NoAnswer, broke_off, read_failure, unreachable
from gauges.core.providers.limit import Limit
from gauges.core.providers.prices import find_price, require_provider, spend, split_model
from gauges.core.providers.reply import Reply, cut_prompt_warning, read_reply
from gauges.core.providers.retries import LONGEST_WAIT, Pace, Traffic, Tries
from gauges.core.providers.secrets import Secrets
from gauges.core.usage import Usage

# For the cautious cost of a call that reports none.
BYTES_IN_A_TOKEN, TOKENS_AROUND_A_MESSAGE = 2, 10
# A gateway that tires of waiting does not stop the model behind it.
MAY_BE_BILLED = (504, 524)


class ModelClient:
    """Made anywhere, then used on one event loop."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._limits = {name: Limit(provider.concurrency) for name, provider in config.providers.items()}
        self.paces = {name: Pace(provider.requests_per_minute) for name, provider in config.providers.items()}
        self._providers: dict[str, _Provider] = {}

    def limit(self, provider: str) -> Limit:
        require_provider(self.config, provider)
        return self._limits[provider]

    def prepare(self, provider: str) -> None:
        """Do the slow import and read the key now, rather than on the loop. Raises Refused."""
        if provider not in self._providers:
            self._providers[provider] = _Provider(provider, self.config, self.limit(provider), self.paces[provider])

    def prepare_for(self, model: str) -> None:
        """`prepare` the provider of provider/model."""
        self.prepare(split_model(self.config, model)[0])

    async def chat(
        self,
        model: str,
        messages: Sequence[Mapping[str, JSON]],
        settings: Mapping[str, JSON],
        schema: JSON = None,
        timeout: float | None = None,
        *,
        defaults: Mapping[str, JSON] | None = None,
        tools: Sequence[JSON] = (),
    ) -> Reply:
        """Call provider/model. A fault of this call is the Reply's error; only Unavailable is raised.

        `settings` are always sent. `defaults` and `schema` are left out for a model that rejects them by name.
        Every request that may be billed goes on the current bill, and so does a failure that is in doubt.
        """
        try:
            provider, name = split_model(self.config, model)
            self.prepare(provider)
        except Refused as fault:
            raise Unavailable(str(fault)) from None
        optional = dict(defaults or {})
        if schema is not None:
            optional["response_format"] = {"type": "json_schema", "json_schema": schema}
        body = {**settings, "model": name, "messages": list(messages)} | ({"tools": list(tools)} if tools else {})
        biller = _Biller(model, find_price(self.config, model), body)
        reply = await self._providers[provider].call(body, optional, timeout, biller, with_tools=bool(tools))
        reply.warning = biller.bill.warning = cut_prompt_warning(messages, reply.usage)
        return reply

    async def close(self) -> None:
        for provider in self._providers.values():
            await provider.connection.close()


class _Biller:
    """Enters the requests of one call on the bill."""

    def __init__(self, model: str, price: Price | None, body: dict[str, JSON]) -> None:
        self._model, self._price, self._body = model, price, body
        self.is_alone = current_bill() is None
        self.bill = current_bill() or Bill()

    def enter(self, usage: Usage | None) -> float | None:
        """Returns the request's cost, if that is known."""
        if (usd := spend(self._price, usage)) is not None:
            self.bill.usd += usd
        elif self._price is None:
            self.bill.unknown.append(UnknownCost(unpriced=self._model))
        elif self._price.input or self._price.output:
            messages = self._body["messages"]
            parts = [each["content"] for each in messages]
            parts += filter(None, [self._body.get("tools"), *(each.get("tool_calls") for each in messages)])
            texts = [jsontext.as_text(part).encode(errors="replace") for part in parts]
            sent = sum(len(text) // BYTES_IN_A_TOKEN + TOKENS_AROUND_A_MESSAGE for text in texts)
            most = self._body.get("max_completion_tokens") or self._body.get("max_tokens")
            most = most if isinstance(most, int) and most > 0 else 0
            self.bill.unknown.append(UnknownCost(spend(self._price, Usage(sent, most)) or 0.0, bounded=bool(most)))
        return usd


class _Outage:
    """Shared by the calls that began before it, so that they all stop together while later ones try afresh."""

    def __init__(self) -> None:
        self.reason = ""
        self.found = asyncio.Event()


class _Provider:
    def __init__(self, name: str, config: Config, limit: Limit, pace: Pace) -> None:
        from gauges.core.providers.connection import Connection

        self._name = name
        self._section = config.providers[name]
        self.connection = Connection(name, self._section)
        self._secrets = Secrets(config)
        self._limit, self._pace = limit, pace
        self._outage = _Outage()
        # Whoever sets `retries` wants to hear soon of a server that has never answered.
        self._traffic = Traffic(self._section.retries, patient="retries" not in self._section.model_fields_set)
        self._rejected: defaultdict[str, set[str]] = defaultdict(set)

    async def call(
        self,
        body: dict[str, JSON],
        optional: dict[str, JSON],
        timeout: float | None,
        biller: _Biller,
        *,
        with_tools: bool,
    ) -> Reply:
        outage, rejected = self._outage, self._rejected[body["model"]]
        suspects: set[str] = set()
        # A call keeps its place while it waits to retry, which eases the load on a struggling server.
        async with self._limit:
            tries = Tries(self._traffic)
            while not outage.found.is_set():
                offered = {key: value for key, value in optional.items() if key not in {*body, *rejected, *suspects}}
                await self._pace.turn()
                tries.begin()
                status, result = await self._attempt(offered | body, timeout, biller, with_tools=with_tools)
                if isinstance(result, Reply):
                    # An error may name a setting by chance, so only an answer without it proves the blame.
                    if status == 200 and result.is_void:
                        nothing = Failure("input", "sent an empty reply of no tokens", "Check the server.")
                        biller.bill.refusal = Refusal("input", self._reason(nothing))
                    elif status == 200:
                        rejected |= suspects
                        biller.bill.answered = True
                        tries.answered()
                    return result
                if status in (400, 422) and (named := _named_in(result.what, offered)):
                    suspects |= named
                    continue
                wait = tries.wait_after(limited=status == 429, asked=result.retry_after)
                if result.kind != "retryable" or wait is None:
                    return self._give_up(outage, result, biller, confirmed=tries.singled_out)
                with suppress(TimeoutError):
                    await asyncio.wait_for(outage.found.wait(), wait)
        raise Unavailable(outage.reason)

    async def _attempt(
        self, body: dict[str, JSON], timeout: float | None, biller: _Biller, *, with_tools: bool
    ) -> tuple[int | None, Reply | Failure]:
        seconds = min(timeout or self._section.timeout, self._section.timeout)
        try:
            response = await self.connection.send("chat/completions", body, seconds)
        except NoAnswer as fault:
            if fault.sent:
                biller.enter(None)
            return None, unreachable(fault)
        except TimeoutError:
            biller.enter(None)
            whose = "" if seconds == timeout else f', the timeout of provider "{self._name}"'
            late = Failure("input", f"gave no reply within {seconds:g} s", "Check the server, or raise the timeout.")
            biller.bill.refusal = Refusal("slow", self._reason(late))
            return None, Reply(error=f"The model timed out: no reply within {seconds:g} s{whose}.")
        except asyncio.CancelledError:
            biller.enter(None)
            raise
        status, completion = response.status, None
        if status == 200:
            with suppress(ValueError):
                completion = jsontext.loads(response.text)
            if reply := read_reply(self._secrets.hide_within(completion), with_tools=with_tools):
                reply.spend, reply.latency_ms = biller.enter(reply.usage), response.latency_ms
                return status, broke_off(reply.broke_off) if reply.broke_off else reply
            match completion:
                case {"error": {"code": int(code)}}:  # Some gateways send their errors with status 200.
                    status = code
        if status in MAY_BE_BILLED:
            biller.enter(None)
        return status, read_failure(status, response.headers, self._secrets.hide(response.text), self._section)

    def _give_up(self, outage: _Outage, failure: Failure, biller: _Biller, *, confirmed: bool) -> Reply:
        """The error of this one call, or else Unavailable for all that wait."""
        if failure.doubt and (failure.retry_after or 0) <= LONGEST_WAIT:
            refusal = Refusal(failure.doubt, self._reason(failure), confirmed)
            if not (biller.is_alone and refusal.pauses_alone):
                biller.bill.refusal = refusal
                return Reply(error=f'Provider "{self._name}" {failure.what}.')
        if not outage.found.is_set():
            outage.reason = self._reason(failure)
            outage.found.set()
            self._limit.turn_away(outage.reason)
            self._outage = _Outage()
        raise Unavailable(outage.reason)

    def _reason(self, failure: Failure) -> str:
        asked = f" It asks for a wait of {failure.retry_after:.0f} s." if (failure.retry_after or 0) >= 1 else ""
        where = f'Provider "{self._name}" at {self.connection.address}'
        return self._secrets.hide(f"{where} {failure.what}.{asked} {failure.advice}")


def _named_in(complaint: str, offered: Mapping[str, JSON]) -> set[str]:
    complaint = complaint.replace("json_schema", "response_format")
    return {key for key in offered if key in complaint}
