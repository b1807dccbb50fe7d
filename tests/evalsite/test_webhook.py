import json
import time
from dataclasses import fields
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from evalsite.webhook import new_sender
from gauges.core import webhook
from gauges.core.jsontext import dumps_typed, loads
from gauges.core.stats.reading import Reading
from gauges.gauge_versions import find_gauge
from runs.actions.runs import run_live
from runs.actions.sync import require_sync
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Alert, AlertEvent, Program, Webhook
from runs.results.gauges import gauge_readings
from runs.results.webhook import webhook_status
from runs.work import deliveries
from runs.work.foreground import score_now
from tests.support.commands import write_quiz
from tests.support.webhooks import SECRET, Receiver

WATCH = '[watch]\nwebhook_env = "HOOK"\n'


@pytest.fixture
def hook(workspace, monkeypatch):
    write_quiz(workspace, bar="expect mean at least 0.9", more=WATCH)
    with Receiver() as receiver:
        monkeypatch.setenv("HOOK", receiver.url)
        yield receiver


@pytest.fixture
def happen(hook):
    """Stores an event of a new alert, and returns its id."""
    require_sync()
    (run,) = ingest([LiveRun(program="app", output="private words", reference={"answer": "1"})]).ids
    score_now(run, run)
    known = {"gauge_version": find_gauge("right").current, "program": Program.objects.get(name="app")}
    reading = loads(dumps_typed(gauge_readings()["right"]))
    known |= {
        "reading": {part.name: reading[part.name] for part in fields(Reading)},
        "since": time.time(),
        "detected": time.time(),
    }
    known["bar"] = loads(dumps_typed(find_gauge("right").spec.bar))

    def store(kind="opened", state="open", **more):
        return AlertEvent.objects.create(alert=Alert.objects.create(state=state, **known | more), kind=kind).pk

    return store


def drain(sender, hook):
    """The ids of the events that have arrived, once the sender has nothing that is due."""
    while sender.send_next():
        pass
    return [message["event_id"] for message in hook.messages]


def wait_out():
    """The seconds that it would have taken."""
    seconds = (Webhook.objects.get().retry_at - timezone.now()).total_seconds()
    Webhook.objects.update(retry_at=timezone.now() - timedelta(seconds=1))
    return seconds


def test_a_message_is_text_with_a_link_and_without_a_runs_content(hook, happen, settings):
    settings.PUBLIC_URL = "https://evals.example"
    happen(path="meta.region", value="<!channel> & <http://a|b>")
    drain(new_sender(), hook.start())
    (message,), alert = hook.messages, Alert.objects.get()
    assert hook.asked == [(f"/services/{SECRET}", "application/json")]
    assert message["text"].startswith("Alert: right on app: since about ")
    assert "region &lt;!channel&gt; &amp; &lt;http://a|b&gt; is at 0" in message["text"]
    assert message["text"].endswith(f"\nhttps://evals.example/alerts/{alert.pk}/")
    assert (message["mrkdwn"], message["event"]) == (False, "opened")
    assert message["alert"]["segment"] == {"path": "meta.region", "value": alert.value}
    assert "private" not in json.dumps(message)


def test_events_wait_in_order_and_the_tries_thin_out(hook, happen, caplog, monkeypatch):
    monkeypatch.setattr(deliveries, "FIRST_WAIT", 20)
    sender, events = new_sender(), [happen(), happen()]
    assert drain(sender, hook) == []
    assert (webhook_status().waiting, webhook_status().problem) == (
        2,
        "The webhook cannot be reached: Connection refused.",
    )
    hook.start().answers += [(500, hook.url, {}), (302, "", {"Location": "/moved"}), (429, "", {"Retry-After": 900})]
    hook.answers.append((410, "channel_is_archived", {}))
    waits, problems = [], []
    for _ in range(4):
        assert drain(sender, hook) == [] and len(hook.asked) == len(waits)
        waits.append(wait_out())
        drain(sender, hook)
        problems.append(webhook_status().problem.removeprefix("The webhook answered "))
    assert all(0 <= asked - left < 15 for asked, left in zip([20, 40, 80, 900], waits, strict=True))
    assert problems == ["500.", "302.", "429.", "410 (channel_is_archived)."]
    assert drain(new_sender(), hook) == drain(sender, hook) == events
    assert (webhook_status().waiting, webhook_status().problem) == (0, None)
    assert "Connection refused" in caplog.text and SECRET not in caplog.text and str(hook.port) not in caplog.text


def test_a_webhook_that_hangs_is_given_up_on(hook, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT", 0.05)
    hook.start().meanwhile = lambda: time.sleep(0.3)
    with pytest.raises(webhook.Undelivered, match="did not answer"):
        webhook.post(hook.url, {})


def test_no_other_worker_sends_while_one_does(hook, happen):
    events, others = [happen(), happen()], []

    def compete():
        hook.meanwhile = lambda: None
        others.append(new_sender().send_next())
        connection.close()

    hook.start().meanwhile = compete
    assert (drain(new_sender(), hook), others) == (events, [False])


def test_a_new_webhook_hears_of_a_few_open_alerts_and_of_no_history(hook, happen, workspace):
    still_open = [happen() for _ in range(7)]
    happen(state="acknowledged"), happen(state="recovered"), happen("recovered", "recovered")
    sender = new_sender()
    assert drain(sender, hook.start()) == still_open[2:]
    happen("recovered", "recovered", until=time.time() - 9 * 86_400)
    recent = happen("recovered", "recovered", until=time.time() - 60)
    assert drain(sender, hook) == [*still_open[2:], recent]
    assert hook.messages[-1]["text"].startswith("Recovered: ")


def test_a_faulty_file_keeps_the_webhook_and_one_without_it_ends_it(hook, happen, workspace):
    sender = new_sender()
    drain(sender, hook.start())
    for text, arrived in [("typo", 1), ("", 2), ("# none", 2), (WATCH, 2)]:
        if text != WATCH:
            happen("recovered", "recovered")
        workspace.write("evalsite.toml", text)
        assert len(drain(sender, hook)) == arrived


@pytest.mark.parametrize(("value", "cause"), [("", "HOOK is not set"), (f"hooks.example/{SECRET}", "HOOK must hold")])
def test_a_missing_url_shows_everywhere_and_loses_nothing(hook, happen, monkeypatch, command, client, value, cause):
    event = happen()
    monkeypatch.setenv("HOOK", value)
    drain(new_sender(), hook.start())
    shown = [client.get(path).text for path in ("/workspace/", "/problems/", "/api/v1/webhook")]
    shown += [command("webhook", code=1).stdout, command("webhook", "--test", code=None).stderr]
    assert all(cause in text and SECRET not in text for text in shown)
    monkeypatch.setenv("HOOK", hook.url)
    assert (drain(new_sender(), hook), command.json("webhook")["problem"]) == ([event], None)


def test_a_test_message_from_the_page_the_api_and_the_command(hook, client, command, workspace):
    assert "did not arrive. The webhook cannot be reached" in client.post("/workspace/webhook/", follow=True).text
    assert client.post("/api/v1/webhook/test").status_code == 503
    hook.start()
    assert "took the test message" in client.post("/workspace/webhook/", follow=True).text
    assert client.post("/api/v1/webhook/test").status_code == 200
    command("webhook", "--test")
    assert [message["event"] for message in hook.messages] == ["test"] * 3
    workspace.write("evalsite.toml", f'[watch]\nwebhook_env = "{hook.url}"')
    refusal = command("webhook", "--test", code=2).stderr
    assert "name of an environment variable" in refusal and SECRET not in refusal


def test_no_program_gets_the_url_and_no_run_keeps_it(hook, workspace):
    workspace.write("app.py", "import os\ndef look(said):\n    return [said, os.environ.get('HOOK')]\n")
    workspace.write("evalsite.toml", WATCH + '[programs.look]\npython = "app:look"\n')
    workspace.write("quiz.gauges", "")
    run = run_live(program="look", input={"said": hook.url})
    assert (run.output, run.given["input"]) == (["[hidden]", None], {"said": "[hidden]"})
