"""Which rules mask live runs now, which did before, and their key."""

import hmac
import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from django.conf import settings

from gauges.core.config import Config, RedactConfig
from gauges.core.config_file import FILE_NAME, MAX_BYTES, config_text, read_config
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import loads
from gauges.core.typed import unix_lines
from gauges.database import select, writing
from runs.models import Masking

if TYPE_CHECKING:
    from gauges.core.redaction.redactor import Redactor

SHORTEST_KEY = 16
_TABLE = re.compile(r"^[ \t]*\[[ \t]*redact[ \t]*\].*?(?=^[ \t]*\[[\w. \t\"'-]+\][ \t]*(?:#|$)|\Z)", re.M | re.S)
# Also a table whose name is misspelt, and keys that have lost their table.
_MENTION = re.compile(r"^[^#\n]*\[\s*re?d[act]{2}|^\s*(redact|kinds\s*=|patterns\s*=)", re.I | re.M)
# Every request with a live run reads the file, and it seldom changes.
_read_once = lru_cache(maxsize=1)(read_config)


@dataclass(frozen=True)
class Policy:
    """`config` is empty but for `redact` if evalsite.toml has a fault. `history` has the latest first."""

    config: Config
    history: list[Masking]

    @property
    def rules(self) -> RedactConfig:
        return self.config.redact

    @property
    def is_recorded(self) -> bool:
        return self.rules == rules_of(self.history[0]) if self.history else not self.rules.is_on


def current_policy() -> Policy:
    """Raises Unavailable if masking may be wanted, and its rules cannot be read.

    An editor that saves a file may first empty or remove it, so such a file leaves the latest rules in force.
    """
    history = _history()
    latest = rules_of(history[0]) if history else RedactConfig()
    try:
        text = config_text(settings.WORKSPACE)
        return Policy(_read_once(text) if text.strip() else Config(redact=latest), history)
    except Refused as refusal:
        if (config := _despite_fault(was_on=latest.is_on)) is None:
            raise Unavailable(f"No live run is stored until it is clear what [redact] masks. {refusal}") from None
        return Policy(config, history)


def _despite_fault(*, was_on: bool) -> Config | None:
    """A faulty file's `[redact]` if that is sound by itself, or no rules if there is no sign of any."""
    with suppress(OSError, Refused), (settings.WORKSPACE / FILE_NAME).open("rb") as file:
        text = unix_lines(file.read(MAX_BYTES).decode("utf-8-sig", "replace").replace("\0", ""))
        if not was_on and not _MENTION.search(text):
            return Config()
        tables = _TABLE.findall(text)
        is_whole = len(tables) == 1 and "\ufffd" not in tables[0] and not _MENTION.search(_TABLE.sub("", text))
        if is_whole and (config := read_config(tables[0])).redact.is_on:
            return config
    return None


def record(policy: Policy) -> list[Masking]:
    """The history, with the policy's rules as its latest."""
    if policy.is_recorded:
        return policy.history
    with writing():
        history = _history()
        key = _stored_key(policy.rules, history)
        Masking.objects.filter(id__in=[each.pk for each in history if rules_of(each) == policy.rules]).delete()
        Masking.objects.create(rules=policy.rules.model_dump(), key=key, since=time.time())
        return _history()


def rules_of(masking: Masking) -> RedactConfig:
    return RedactConfig.model_construct(**masking.rules)


def key_of(rules: RedactConfig, history: list[Masking]) -> bytes:
    """Raises Unavailable without the right key: another would give each user and id a second mask."""
    stored = _stored_key(rules, history)
    if not rules.key_env:
        return stored.encode()
    if _known_by(key := _key_in(rules.key_env)) != stored:
        raise Unavailable(
            f"{rules.key_env} holds another key than the one that masked the live runs so far. "
            f"Set it back, or name a new variable as redact.key_env in {FILE_NAME}."
        )
    return key


def redactors(history: list[Masking]) -> list["Redactor"]:
    """Of each of these rules that masks anything, and whose key is at hand."""
    found = []
    for rules in map(rules_of, history):
        if rules.is_on:
            from gauges.core.redaction.redactor import Redactor

            with suppress(Unavailable):
                found.append(Redactor(rules, key_of(rules, history)))
    return found


def stored_forms(text: str, path: str = "") -> set[str]:
    """All that an id, or the value at a dotted path, may be stored as: itself, and its mask under any rules so far."""
    return {text, *(each.text(text, path) for each in redactors(_history()))}


def require_key() -> None:
    """For a search that must find every run: without the key, `stored_forms` cannot give the masks."""
    history = _history()
    if history and (rules := rules_of(history[0])).is_on:
        key_of(rules, history)


def missing_keys() -> list[str]:
    """The variables that masked runs under any rules so far, and do not hold their key now."""
    history, missing = _history(), set()
    for rules in map(rules_of, history):
        if rules.is_on and rules.key_env:
            try:
                key_of(rules, history)
            except Unavailable:
                missing.add(rules.key_env)
    return sorted(missing)


def _history() -> list[Masking]:
    rows = select("SELECT id, rules, key, since FROM runs_masking ORDER BY id DESC")
    return [Masking(id=id, rules=loads(rules), key=key, since=since) for id, rules, key, since in rows]


def _stored_key(rules: RedactConfig, history: list[Masking]) -> str:
    if earlier := [each.key for each in history if rules_of(each).key_env == rules.key_env]:
        return earlier[0]
    return _known_by(_key_in(rules.key_env)) if rules.key_env else secrets.token_hex(32)


def _key_in(variable: str) -> bytes:
    if len(key := os.environ.get(variable, "").strip()) < SHORTEST_KEY:
        raise Unavailable(
            f"Live runs are masked with the key in {variable}. Set it to at least {SHORTEST_KEY} characters "
            "in the environment that starts evalsite."
        )
    return os.fsencode(key)


def _known_by(key: bytes) -> str:
    return hmac.new(key, b"\0", "sha256").hexdigest()
