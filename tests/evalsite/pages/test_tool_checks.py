"""The checks of tool calls in the gauge form, in Try it, in the audit and on a run's page."""

import json

from gauges.models import Gauge
from runs.models import Run
from tests.support.commands import jsonl
from tests.support.gauge_pages import HOSTILE, resend, send_form, words

CONFIG = """
[datasets.trips]
file = "trips.jsonl"
input = ["ask"]
reference = ["calls"]
[programs.agent]
recorded = "meta.chat"
[programs.mute]
recorded = "meta.reply"
"""


def call(flight):
    return {"name": "book", "arguments": {"flight": flight, "seats": 1}}


def chat(flight):
    made = {
        "id": "1",
        "type": "function",
        "function": call(flight) | {"arguments": json.dumps(call(flight)["arguments"])},
    }
    return [
        {"role": "user", "content": "Book it."},
        {"role": "assistant", "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
        {"role": "assistant", "content": "Booked."},
    ]


def test_from_the_form_to_a_failure_that_shows_the_nearest_call(command, client):
    made = {"A1": "A1", "B2": HOSTILE, "C3": "C3"}
    rows = (
        {"id": id, "ask": f"Book {id}", "calls": [call(id)], "chat": chat(to), "reply": "Booked."}
        for id, to in made.items()
    )
    command.write("trips.jsonl", jsonl(rows))
    command.write("evalsite.toml", CONFIG)
    command("sync")
    form = client.get("/new/gauge/?dataset=trips")
    trial = {"try-on": "case", "try-dataset": "trips", "try-program": "agent", "try-case": "B2"}
    tried = resend(client, form, action="try", **trial)
    assert tried.context["judgment"].ok is False and "has other arguments in the nearest call" in words(tried)
    assert "<script>" not in tried.text

    resend(client, form, name="books")
    resend(client, client.get("/gauges/books/edit/"), statistic="P", threshold="0.5")
    assert Gauge.objects.get(name="books").version.definition["reference"] == "reference.calls"
    send_form(client, name="clean", check="no_tool_errors", reference="")
    readings = command.json("eval", "agent", "--dataset", "trips")["gauges"]
    assert (readings["books"]["passes"], readings["clean"]["passes"]) == (2, 3)
    page = client.get(f"/runs/{Run.objects.get(scenario='B2').pk}/")
    assert "has other arguments in the nearest call" in words(page) and "<script>alert" not in page.text
    assert "these runs have no steps" in command("eval", "mute", "--dataset", "trips", code=1).output

    audit = command.json("audit", "books", "--dataset", "trips")
    assert (audit["probes"], audit["findings"]) == ({"reference": 1, "empty": 0, "other_case": 0}, [])
    refusal = command("audit", "clean", "--dataset", "trips", code=2).stderr
    assert "no_tool_errors reads none" in refusal


def test_try_it_starts_on_the_outputs_that_were_imported_with_their_repeats(command, client):
    rows = ({"id": "a", "trial": n, "ask": "Book A1", "calls": [call("A1")], "chat": chat("A1")} for n in (1, 2))
    roles = ("--repeat", "trial", "--input", "ask", "--reference", "calls", "--output", "agent=chat")
    command("import", command.write("trials.jsonl", jsonl(rows)), "--name", "trips", *roles)
    form = client.get("/new/gauge/?dataset=trips")
    assert '<option value="agent" selected>Recorded: agent' in form.text
    trial = {"try-on": "case", "try-dataset": "trips", "try-program": "agent"}
    assert resend(client, form, action="try", **trial).context["judgment"].ok is True


def test_a_typed_record_takes_steps(client, workspace):
    def tried(**step):
        record = json.dumps({"output": "Booked.", "steps": [{"kind": "tool", "name": "book"} | step]})
        return send_form(client, check="no_tool_errors", action="try", **{"try-on": "record", "try-record": record})

    assert tried().context["judgment"].ok is True
    assert "no seats" in tried(error="no seats").context["judgment"].reason
    assert "In the record," in words(tried(kind="magic"))


def test_a_metric_is_tried_on_typed_calls_or_stated_steps(client, workspace):
    send_form(client, check="tool_calls", calls="reference")
    typed = {"path0": json.dumps([call("B2")]), "path1": json.dumps([call("A1")])}
    assert "has other arguments" in words(client.post("/metrics/right_check@v1/try/", typed))
    steps = [{"kind": "tool", "name": "book", "input": call("A1")["arguments"]}]
    record = {"output": "Booked.", "reference": [call("A1")], "steps": steps}
    body = {"text": "gauge g { judge via metric right_check@v1 }", "record": record}
    answer = client.post("/api/v1/try", body, "application/json").json()
    assert answer.get("ok") is True, answer
