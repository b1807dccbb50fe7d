"""What works on this machine, found by trying it."""

import asyncio
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import connection

from evalsite.explanations import explain
from evalsite.store import open_store, set_up
from evalsite.up.brokers import redis_program
from gauges.core.config import Config
from gauges.core.config_file import FILE_NAME, load_config
from gauges.core.errors import Refused
from gauges.core.providers import health
from gauges.core.providers.prices import find_price, price_text
from gauges.core.sandbox.launch import UNSANDBOXED
from gauges.core.sandbox.probe import detect
from gauges.core.webhook import url_in
from gauges.core.wording import counted


@dataclass(frozen=True)
class Finding:
    ok: bool
    detail: str


def examine() -> dict[str, Finding]:
    """A part that fails is a finding, and the others are still tried."""
    set_up()
    findings = {"store": _tried(_store)}
    try:
        config = load_config(settings.WORKSPACE)
    except Refused as refusal:
        config, findings["config"] = Config(), Finding(False, str(refusal))
    else:
        there = (settings.WORKSPACE / FILE_NAME).exists()
        findings["config"] = Finding(True, f"{FILE_NAME} is valid" if there else f"no {FILE_NAME}, which is optional")
    findings["sandbox"] = _tried(lambda: _sandbox(config))
    findings["broker"] = _tried(_broker)
    findings["workers"] = _tried(_workers) if findings["store"].ok else Finding(False, "unknown without the store")
    if findings["store"].ok:
        findings["redaction"] = _tried(_redaction)
        if config.watch.webhook_env:
            findings["webhook"] = _tried(_webhook)
    return findings


def examine_providers() -> dict[str, Finding]:
    from runs.results.providers import asked_of, declared_models, stored_models

    try:
        config = load_config(settings.WORKSPACE)
    except Refused:
        return {}
    models = declared_models(config)
    with suppress(Exception):  # The store has a finding of its own.
        models |= stored_models()

    def priced(provider: str, model: str) -> str:
        price = find_price(config, f"{provider}/{model}")
        return f"{model} ({price_text(price) if price else 'no price'})"

    async def ask(name: str) -> tuple[str, Finding]:
        asked = asked_of(name, models)
        if problem := await health.check(config, name, asked):
            return name, Finding(False, problem)
        return name, Finding(True, f"it lists {', '.join(priced(name, model) for model in asked) or 'its models'}")

    async def ask_all() -> dict[str, Finding]:
        return dict(await asyncio.gather(*map(ask, config.providers)))

    return asyncio.run(ask_all())


def _tried(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except Exception as error:
        return Finding(False, explain(error) or str(error))


def _store() -> Finding:
    open_store()
    place = connection.settings_dict
    if connection.vendor == "postgresql":
        return Finding(True, f"PostgreSQL, database {place['NAME']} on {place['HOST'] or 'this machine'}")
    with connection.cursor() as cursor:
        (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        return Finding(False, f"{place['NAME']} is damaged ({verdict}). `evalsite restore FILE` brings back a backup.")
    free = shutil.disk_usage(place["NAME"]).free
    return Finding(True, f"SQLite at {place['NAME']}, with {free / 1e9:,.1f} GB free")


def _sandbox(config: Config) -> Finding:
    name = detect(config.sandbox).require()
    if name == UNSANDBOXED:
        return Finding(False, f"none works here, and {FILE_NAME} lets exec judges run unsandboxed")
    return Finding(True, name)


def _broker() -> Finding:
    if not settings.BROKER_URL:
        program = redis_program()
        return Finding(True, f"a private Redis, from {program}" if program else "a private SQLite file")
    from runs.work.broker import connect

    with connect(settings.BROKER_URL) as broker:
        try:
            broker.connect()
        except Exception as error:
            advice = " For a private authority, add ?ssl_ca_certs=FILE." * ("CERTIFICATE_VERIFY_FAILED" in str(error))
            return Finding(False, f"{broker.as_uri()} does not answer: {error}{advice}")
        return Finding(True, broker.as_uri())


def _workers() -> Finding:
    from runs.models.work import EVALUATIONS, LIVE
    from runs.results.workspace import live_workers

    counts = live_workers()
    if not any(counts.values()):
        return Finding(False, "none is alive. `evalsite up` starts them; commands such as `eval` need none.")
    return Finding(all(counts.values()), f"{counts[EVALUATIONS]} for evaluations, {counts[LIVE]} for live runs")


def _redaction() -> Finding:
    from runs.results.redaction import redaction_status

    status = redaction_status()
    if status.problem or not status.on:
        return Finding(not status.on, status.problem or "off: live runs are stored as they arrive")
    masked = [*status.kinds, *[counted(len(status.patterns), "pattern")] * bool(status.patterns)]
    return Finding(True, f"on: {', '.join(masked)}")


def _webhook() -> Finding:
    """Nothing is sent, since people would read it."""
    from runs.reports.webhook import webhook_line
    from runs.results.webhook import webhook_status

    status = webhook_status()
    url_in(status.variable or "")
    return Finding(not status.problem, webhook_line(status))
