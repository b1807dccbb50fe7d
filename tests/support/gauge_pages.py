"""Evidence for the pages about gauges, and the gauge form as a browser sends it."""

from html import unescape
from html.parser import HTMLParser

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
    return " ".join(unescape(strip_tags(response.text.partition("</main>")[0])).split())


def send_form(client, url="/new/gauge/", **fields):
    return client.post(url, BLANK_FORM | fields)


class _Controls(HTMLParser):
    """What a browser would send of the gauge form's markup."""

    def __init__(self, markup):
        super().__init__()
        self.values, self.select, self.area = {}, None, None
        self.feed(markup.partition('id="gauge-form"')[2].partition("</form>")[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        is_tick = given.get("type") in ("checkbox", "radio")
        if tag == "input" and given["type"] != "file" and ("checked" in given or not is_tick):
            self.values.setdefault(given["name"], []).append(given.get("value", "on" if is_tick else ""))
        elif tag == "select":
            self.select = given["name"]
        elif tag == "option" and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given["value"]
        self.area = given["name"] if tag == "textarea" else None

    def handle_data(self, text):
        if self.area:
            self.values[self.area], self.area = text.removeprefix("\n"), None


def resend(client, page, **changes):
    """Sends the gauge form as `page` shows it, with some fields changed."""
    return client.post(page.wsgi_request.get_full_path(), _Controls(page.text).values | changes)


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
