"""A webhook that is down, and then up, gets the alert, though evalsite is killed while it sends."""

from contextlib import suppress

import psutil

from tests.support.commands import write_quiz
from tests.support.services import until
from tests.support.stack import Stack, running
from tests.support.webhooks import SECRET, Receiver


def test_an_alert_outlasts_an_outage_and_kill_9(cli):
    write_quiz(cli, bar="expect mean at least 0.9", more='[watch]\nwebhook_env = "HOOK"\n')
    with Receiver() as hook:
        cli.env["HOOK"] = hook.url
        with Stack(cli) as first:
            first.api("runs", [{"program": "app", "output": "private words", "reference": {"answer": "1"}}] * 30)
            assert "Connection refused" in until(lambda: first.api("webhook")["problem"])
            family = [top := psutil.Process(first.process.pid), *top.children(recursive=True)]

            def kill():
                for process in family:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()

            hook.answers, hook.meanwhile = [(503, "", {})], kill
            hook.start()
            until(lambda: not running(family) and not hook.answers)
        assert hook.messages == [] and cli.query("SELECT lease IS NOT NULL FROM runs_webhook") == [(True,)]
        hook.meanwhile = lambda: None
        with Stack(cli) as second:
            until(lambda: second.api("webhook")["delivered_at"])
            assert second.api("webhook")["waiting"] == 0
    (message,) = hook.messages
    assert message["text"].startswith("Alert: right on app: since about") and "private" not in str(message)
    assert message["text"].endswith(f"\n{second.url}/alerts/{message['alert']['id']}/")
    kept = b"".join(file.read_bytes() for file in cli.path.rglob("*") if file.is_file())
    assert "Connection refused" in first.log() and SECRET not in first.log() + second.log()
    assert SECRET.encode() not in kept
