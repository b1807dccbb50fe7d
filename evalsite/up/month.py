"""The demo's month of generated live runs, as month.toml describes it.

The name of their program, their scenario and their ticket's id all say "generated", so they do wherever they show.
"""

import json
import random
import runpy
import time
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from evalsite.up.demo import FOLDER, MONTH
from gauges.core.gauge import ViaMetric
from gauges.core.language import parse
from gauges.models import Gauge
from runs.actions.alerts import check_now
from runs.actions.gauges import declare_gauge
from runs.actions.metrics import declare_metric
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.work.foreground import score_now

DAY = 86_400


def send_month() -> None:
    """One transaction stores all the runs, and each has an id, so doing this again only scores what is left."""
    month = tomllib.loads((FOLDER / MONTH).read_text(encoding="utf-8"))
    _declare(month)
    ids = ingest(list(_runs(month, time.time()))).ids
    score_now(min(ids), max(ids))
    check_now()


def _declare(month: dict[str, Any]) -> None:
    """On the dashboard, since the files of a demo that is installed already are the user's."""
    (declared,) = parse(month["gauge"], MONTH)
    judge = declared.spec.judge
    assert isinstance(judge, ViaMetric)
    if not Gauge.objects.filter(name=declared.spec.name).exists():
        declare_metric(name=judge.name, version=judge.version, declaration=month["metric"])
        declare_gauge(declared.spec)


def _runs(month: dict[str, Any], now: float) -> Iterator[LiveRun]:
    die, fall, regions = random.Random(month["seed"]), month["fall"], month["regions"]
    triage = runpy.run_path(str(FOLDER / "triage_improved.py"))["triage"]
    cases = map(json.loads, (FOLDER / "tickets.jsonl").read_text(encoding="utf-8").splitlines())
    usual = [(case["input"]["ticket"], case["reference"]["team"]) for case in cases]
    foreign = [({"title": title}, team) for team, titles in fall["titles"].items() for title in titles]
    ages = sorted((die.uniform(0, month["days"]) for _ in range(month["days"] * month["runs_a_day"])), reverse=True)
    for number, age in enumerate(ages, 1):
        name = f"generated-{number:04}"
        (region,) = die.choices(list(regions), list(regions.values()))
        ticket, team = die.choice(foreign if region == fall["region"] and age < fall["days"] else usual)
        ticket = {"id": name} | {key: text for key, text in ticket.items() if key != "id"}
        yield LiveRun(
            program=month["program"],
            id=name,
            scenario=name,
            input={"ticket": ticket},
            output=triage(ticket)["output"],
            reference={"team": team},
            meta={"region": region, "generated": True},
            started_at=datetime.fromtimestamp(now - age * DAY, UTC),
        )
