import json
import re
import subprocess
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection

from evalsite import doctor
from gauges import space
from gauges.core.redaction import redactor
from runs.evidence.masking import stored_forms
from runs.live.traces import spans
from runs.models import Run, TraceSpan
from tests.support.commands import jsonl, provider
from tests.support.model_server import ModelServer

ON = '[redact]\nkinds = ["email", "card", "phone"]\npatterns = [\'ACCT-\\d+\']\n'
EMAIL, CARD, PHONE, ACCOUNT = "zelda@example.org", "4012888888881881", "+1 415 555 2671", "ACCT-90210"
SAID = f"kept-word {EMAIL}, {CARD}, {PHONE}, {ACCOUNT}"
PIECES = ("zelda", CARD[4:], "555 2671", "90210")
WHOLE = {
    "program": "app",
    "id": f"1-{EMAIL}",
    "scenario": EMAIL,
    "input": {EMAIL: [SAID, int(CARD)]},
    "output": json.dumps({"card": int(CARD), "text": SAID}),
    "reference": SAID,
    "error": SAID,
    "model": ACCOUNT,
    "meta": {"user": EMAIL, "session": PHONE},
    "facts": [{"name": EMAIL, "key": CARD, "value": SAID}],
    "steps": [
        {"id": EMAIL, "kind": "tool", "name": f"mail {EMAIL}", "input": SAID, "output": SAID, "error": SAID},
        {"parent": EMAIL, "name": "inner"},
    ],
}
PROGRAM = """
def reply(text):
    print((text.split(", ")[1] + " ") * 1000, text)
    return {"output": text, "facts": {"Said": text}, "evalsite.steps": [{"name": "look", "input": text}]}

def crash(text):
    raise ValueError(f"cannot read {text!r}")
"""


def leaks(workspace):
    """What is around each piece that is in the bytes of the workspace's state and store, or in any row."""
    files = [file for file in (workspace.path / ".evalsite").rglob("*") if file.is_file()]
    if connection.vendor == "sqlite":
        store = Path(connection.settings_dict["NAME"])
        files += store.parent.glob(f"{store.name}*")
    # Reading the store from here would drop the locks that SQLite holds on it.
    content = subprocess.run(["cat", *files], capture_output=True, check=True, input=b"").stdout
    content += repr([list(model.objects.values_list()) for model in apps.get_models()]).encode()
    assert b"kept-word" in content
    places = (content.find(piece.encode()) for piece in PIECES)
    return [content[max(at - 60, 0) : at + 60] for at in places if at >= 0]


@pytest.fixture(autouse=True)
def clean_bytes(workspace):
    """Tests share the store's file, where the texts that others have left may spell a piece."""
    if connection.vendor == "sqlite":
        space.rewrite([])
        assert space.empty_log()


@pytest.fixture
def send(client):
    def post(*runs, status=200):
        response = client.post("/api/v1/runs", [{"program": "app"} | run for run in runs], "application/json")
        assert response.status_code == status, response.content
        return response.json()

    return post


@pytest.fixture
def export(client):
    def post(*stated, status=200):
        body = {"resourceSpans": [{"resource": {"attributes": pairs(owner=EMAIL)}, "scopeSpans": [{"spans": stated}]}]}
        response = client.post("/v1/traces", body, "application/json")
        assert response.status_code == status, response.content
        return response.json()

    return post


def pairs(**values):
    kinds = {str: "stringValue", int: "intValue"}
    return [{"key": key, "value": {kinds[type(value)]: value}} for key, value in values.items()]


def span(number, attributes, trace="a", **more):
    ids = {"traceId": trace * 32, "spanId": f"{number:016x}", "parentSpanId": f"{1:016x}" if number > 1 else ""}
    return ids | {"name": "work", "attributes": pairs(**attributes)} | more


def test_nothing_sent_over_http_is_in_any_byte(workspace, send):
    workspace.write("evalsite.toml", ON)
    send(WHOLE)
    assert leaks(workspace) == []
    run = Run.objects.get()
    assert re.sub(r":\w+\]", "]", run.error) == "kept-word [email], [card], [phone], [redacted]"
    assert json.loads(run.output)["text"] == run.record().reference == run.error
    outer, inner = run.record().steps
    assert inner["parent"] == outer["id"] == run.scenario


def test_nor_anything_ingested_nor_in_the_refusal_of_a_file(workspace, command):
    workspace.write("evalsite.toml", ON)
    file = workspace.write("log.jsonl", jsonl([WHOLE]))
    assert [command.json("ingest", file)["stored"] for _ in range(2)] == [1, 0]
    assert leaks(workspace) == []
    said = command("ingest", workspace.write("bad.jsonl", jsonl([WHOLE | {"status": EMAIL}])), code=2).stderr
    assert "status" in said and "zelda" not in said


def test_nor_what_a_program_prints_returns_thinks_or_raises(workspace, command):
    workspace.write("app.py", PROGRAM)
    with ModelServer(f"<think>{SAID}</think>fine") as server:
        programs = "".join(f'[programs.{name}]\npython = "app:{name}"\n' for name in ("reply", "crash"))
        programs += '[programs.think]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
        workspace.write("evalsite.toml", ON + programs + provider(server))
        for name in ("reply", "crash", "think"):
            stated = ("--input", json.dumps({"text": SAID}), "--scenario", EMAIL, "--reference", json.dumps(SAID))
            command("run", name, *stated)
        assert EMAIL in str(server.requests)
    replied, crashed, thought = Run.objects.order_by("id")
    texts = [replied.log, replied.output, replied.record().steps[0]["input"], crashed.error, thought.thinking]
    assert all("kept-word [email:" in text for text in texts)
    assert not re.search(r"\d", replied.log)
    assert leaks(workspace) == []


def test_nor_any_span_whether_or_not_it_becomes_a_run(workspace, export):
    workspace.write("evalsite.toml", ON.replace("\\d+", "\\d+|\\d{4}"))
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": f"a\n{SAID}"}]}])
    call = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": messages, "card": int(CARD), EMAIL: "key"}
    call |= {"gen_ai.usage.input_tokens": 1234, "gen_ai.usage.output_tokens": 5}
    export(span(2, call, name=f"GET /{EMAIL}", status={"code": 2, "message": SAID}), span(1, {"url": SAID}, "b"))
    assert (Run.objects.count(), TraceSpan.objects.count(), leaks(workspace)) == (0, 2, [])
    for _ in range(2):
        export(span(1, {"user.id": EMAIL, "evalsite.scenario": EMAIL}))
    run = Run.objects.get()
    assert (run.external_id, run.input_tokens, leaks(workspace)) == ("a" * 32, 1234, [])
    assert run.given["meta"]["user"] == run.scenario and run.scenario in stored_forms(EMAIL)


def test_a_run_is_masked_though_its_spans_came_before_the_rules(workspace, client, monkeypatch):
    body = {"resourceSpans": [{"scopeSpans": [{"spans": [span(2, {"input.value": "ann@example.com"})]}]}]}
    client.post("/v1/traces", body, "application/json")
    workspace.write("evalsite.toml", ON)
    monkeypatch.setattr(spans, "QUIET_SECONDS", -1)
    monkeypatch.setattr(spans, "SHORTEST_PAUSE", -1)
    spans.settle_quiet_traces()
    record = Run.objects.get().record()
    assert record.input.startswith("[email:") and record.steps[0]["input"] == record.input


def of(user, number=1):
    return {"id": f"{user}/{number}", "scenario": user, "meta": {"user": user, "session": user}}


def test_users_scenarios_sessions_and_runs_stay_apart(workspace, send):
    workspace.write("evalsite.toml", ON)
    sent = [of("ann@example.com"), of("bob@example.com"), of("ann@example.com", 2)]
    first = send(*sent)
    assert (first["stored"], send(*sent)) == (3, first | {"stored": 0, "duplicate": [True] * 3})
    ann, bob, again = ((run.unit, run.session.key, run.given["meta"]["user"]) for run in Run.objects.order_by("id"))
    assert ann == again and not set(ann) & set(bob)
    assert stored_forms("ann@example.com", "meta.user") == {"ann@example.com", ann[2]}


def test_sending_twice_is_safe_across_every_change_of_the_rules(workspace, send):
    sent = []
    for number, rules in enumerate(["# off", ON, "[redact]\npatterns = ['ann']", "# off", ON]):
        workspace.write("evalsite.toml", rules)
        sent.append(of("ann@example.com", number))
        assert send(*sent)["duplicate"] == [True] * number + [False]
    users = [run.given["meta"]["user"] for run in Run.objects.order_by("id")]
    assert [user == "ann@example.com" for user in users] == [True, False, False, True, False]
    assert users[1] == users[4] and set(users) == stored_forms("ann@example.com")


@pytest.mark.parametrize(
    "text", [ON + "[programs.a]\npython = ", "typo = 1\n" + ON, b"# caf\xe9\n" + ON.encode(), "", None]
)
def test_a_fault_elsewhere_or_a_file_that_is_being_saved_still_masks(workspace, send, text):
    file = workspace.write("evalsite.toml", ON)
    if not text:
        send({})
    file.unlink() if text is None else workspace.write(file, text)
    send(WHOLE)
    assert leaks(workspace) == []


def test_runs_wait_while_the_rules_cannot_be_read(workspace, send, export):
    unclear = [ON.replace("ACCT-", "("), ON.replace('"]', '"'), ON.replace("redact", "redcat"), ON + ON, ON[9:]]
    for text in [*unclear, ON.replace("ACCT", "caf\xe9").encode("cp1252")]:
        workspace.write("evalsite.toml", text)
        assert "[redact]" in send(WHOLE, status=503)["error"]
        export(span(1, {"input.value": SAID}), status=503)
    assert (Run.objects.count(), TraceSpan.objects.count()) == (0, 0)
    for text, status in [("typo", 200), (ON, 200), ("typo", 503), ("# off", 200), ("typo", 200)]:
        workspace.write("evalsite.toml", text)
        send({}, status=status)


def test_a_slow_pattern_turns_away_its_request_or_its_trace(workspace, send, export, monkeypatch):
    monkeypatch.setattr(redactor, "FIRST_SECONDS", 0.02)
    workspace.write("evalsite.toml", "[redact]\npatterns = ['(a|aa)+$']")
    assert "too slow" in send({"input": "a" * 60 + "!"}, status=422)["error"]
    answer = export(span(1, {"input.value": "a" * 60 + "!"}), span(1, {"input.value": "fine"}, "b"))
    assert "too slow" in answer["partialSuccess"]["errorMessage"]
    assert (Run.objects.get().external_id, TraceSpan.objects.count()) == ("b" * 32, 1)


def test_a_key_from_the_environment_is_never_stored_and_must_stay_the_same(workspace, send, monkeypatch):
    workspace.write("evalsite.toml", ON + 'key_env = "MASKS"')
    assert "MASKS" in send(WHOLE, status=503)["error"]
    monkeypatch.setenv("MASKS", "zelda-0123456789abcdef")
    send(WHOLE)
    assert leaks(workspace) == []
    monkeypatch.setenv("MASKS", "another-0123456789abcdef")
    assert "another key" in send(WHOLE, status=503)["error"]


def test_the_workspace_page_the_api_and_doctor_say_that_it_is_on(workspace, client):
    def shown():
        status, finding = client.get("/api/v1/redaction").json(), doctor._redaction()
        return status["on"], finding.ok, finding.detail, client.get("/workspace/").text

    assert shown()[:3] == (False, True, "off: live runs are stored as they arrive")
    workspace.write("evalsite.toml", ON)
    *said, page = shown()
    assert said == [True, True, "on: email, card, phone, 1 pattern"] and "ACCT-\\d+" in page
    workspace.write("evalsite.toml", ON.replace("ACCT-", "("))
    _, is_ok, detail, page = shown()
    assert not is_ok and "not a regular expression" in detail and "Runs are turned away" in page
    assert "Live runs are turned away" in client.get("/problems/").text


def test_a_run_is_found_and_forgotten_by_the_values_that_were_sent(workspace, send, client, command):
    workspace.write("evalsite.toml", ON)
    ann, bob = send(*({"id": user, "meta": {"user": user}} for user in ("ann@example.com", "bob@example.com")))["ids"]
    assert client.get("/api/v1/runs/bob@example.com").json()["id"] == bob
    assert [run["id"] for run in client.get("/api/v1/runs?meta.user=ann@example.com").json()["items"]] == [ann]
    command("forget", "--where", "meta.user=ann@example.com", "--yes")
    assert Run.objects.get().pk == bob
