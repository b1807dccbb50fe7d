"""Classifying a provider's failures: wait and try again, stop all work, or blame this one input."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Literal

from gauges.core import jsontext
from gauges.core.config import ProviderConfig
from gauges.core.providers.bill import Doubt
from gauges.core.record import descend

_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|model\b.{0,120}(not found|does not exist)", re.I
)
_UNSUPPORTED = re.compile(r"unsupported_(parameter|value)|unknown_parameter|unrecognized request argument", re.I)
# Only a hint, since an error may quote its input: an evaluation still goes by its other calls.
_ACCOUNT = re.compile(r"api[ _-]?key|credit balance|usage limits|decommissioned|no longer supported", re.I)
# One input can crash a server or outlast a gateway. The other failures of a server are first taken for its own.
_MAY_BE_INPUTS = (408, 500, 502, 504, 524)
_WAIT = "Check the server, or wait until it recovers."
_CHECK_ALL = "Check the key, the account's credit, the model's name and the settings."


@dataclass(frozen=True)
class Failure:
    """A failed call. A "retryable" one is tried again, a "permanent" one stops work, and an "input" one fails alone.

    With a `doubt`, an evaluation looks at its other calls before it settles on that.
    """

    kind: Literal["retryable", "permanent", "input"]
    what: str
    advice: str = ""
    retry_after: float | None = None
    doubt: Doubt | None = None


class NoAnswer(ConnectionError):
    """A request got no response. If it was `sent`, it may have been billed. No retry mends a `lasting` one."""

    def __init__(self, what: str, advice: str, *, sent: bool = False, lasting: bool = False) -> None:
        super().__init__(what)
        self.advice, self.sent, self.lasting = advice, sent, lasting


def unreachable(fault: NoAnswer) -> Failure:
    if fault.sent:
        return Failure("retryable", f"dropped the connection: {fault}", fault.advice, doubt="passing")
    return Failure("permanent" if fault.lasting else "retryable", f"cannot be reached: {fault}", fault.advice)


def broke_off(how: str) -> Failure:
    return Failure("retryable", f"broke off its reply, with {how}", _WAIT, doubt="cut")


def read_failure(status: int, headers: Mapping[str, str], text: str, provider: ProviderConfig) -> Failure:
    """`text` is the response's body, with keys already hidden."""
    what = f"answered {status}: {_message(text)}"
    if status in (401, 403):
        variable = provider.api_key_env
        advice = f"Check the key in {variable}." if variable else "Name its key's variable as api_key_env."
        return Failure("permanent", what, advice, doubt="forbidden" if status == 403 else None)
    if status == 402 or (status == 429 and "insufficient_quota" in text):
        return Failure("permanent", what, "Check the account's credit.")
    if status == 429:
        advice = "Wait, or lower the provider's concurrency, or give it requests_per_minute."
        return Failure("retryable", what, advice, _retry_after(headers), "passing")
    if status in (408, 409) or status >= 500:
        return Failure(
            "retryable", what, _WAIT, _retry_after(headers), "passing" if status in _MAY_BE_INPUTS else "cut"
        )
    if status < 400:
        return Failure("permanent", what, "That is not a model's reply: check base_url, which usually ends in /v1.")
    if status in (404, 405, 407, 410) or _UNKNOWN_MODEL.search(text[:2000]):
        return Failure("permanent", what, "Check that it has this model, and that base_url is right (often with /v1).")
    if _UNSUPPORTED.search(text[:2000]):
        return Failure("permanent", what, "Change the setting that this model does not take.")
    if _ACCOUNT.search(what):
        return Failure("permanent", what, _CHECK_ALL, doubt="account")
    return Failure("input", what, _CHECK_ALL, doubt="input")


def _message(text: str) -> str:
    for path in ("error.message", "0.error.message", "error", "message", "detail"):
        try:
            text = jsontext.as_text(descend(jsontext.loads(text), path))
            break
        except (ValueError, LookupError):
            continue
    return " ".join(text[:500].split()).rstrip(".") or "no message"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    try:
        date = parsedate_tz(headers.get("retry-after", ""))
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None
