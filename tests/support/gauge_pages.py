"""Evidence for the pages about gauges, and the gauge form as a browser sends it."""

from html import unescape

from django.utils.html import strip_tags

from runs.actions.common_checks import declare_common_gauge
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Run
from runs.work.foreground import score_now

HOSTILE = '<script>alert(1)</script>"><img src=x onerror=alert(2)>'
BLANK_FORM = {
    "name": "right",
    "kind": "common",
    "check": "equals",
    "candidate": "output",
    "reference": "reference.answer",
    "origin": "script",
    "chance_field": "ok",
    "percentile": "90",
    "side": "at least",
    "threshold": "0.9",
    "timeout": "60",
}


def words(response):
    return " ".join(unescape(strip_tags(response.content.decode())).split())


def send_form(client, url="/new/gauge/", **fields):
    return client.post(url, BLANK_FORM | fields)


def equals_gauge(name="right", **options):
    usual = {"check": "equals", "candidate": "output", "reference": "reference.answer"}
    return declare_common_gauge(name=name, **usual | options)


def live_runs(*outputs, **stated):
    """Scored live runs of the program `bot`, whose right answer is always "yes". Returns their ids."""
    usual = {"program": "bot", "input": {"question": "Well?"}, "reference": {"answer": "yes"}}
    before = Run.objects.count()
    ingest([LiveRun(**usual | stated, output=output) for output in outputs])
    ids = list(Run.objects.order_by("id").values_list("id", flat=True))[before:]
    score_now(ids[0], ids[-1])
    return ids


def model_config(server):
    return (
        f'[providers.mock]\nbase_url = "{server.url}"\nprices.judge = {{ input = 1000.0, output = 2000.0 }}\n'
        '[judges.Tone]\nparams = { question = "string", reply = "string" }\nreturns = { ok = "bool" }\n'
        'prompt = "{{ question }} {{ reply }}"\nmodel = "mock/judge"\n'
    )
