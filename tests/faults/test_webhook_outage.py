"""A webhook that is down, and then up, gets the alert, though evalsite is killed while it sends."""

import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.commands import write_quiz
from tests.support.services import until
from tests.support.stack import Stack, running
from tests.support.webhooks import SECRET, Receiver


def test_an_alert_outlasts_an_outage_and_kill_9(cli, redis):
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
        # Of all that `up` starts again, only the live worker has a part in this.
        command, env = [sys.executable, "-m", "evalsite.celery", "live", "again"], {"EVALSITE_BROKER_URL": redis.url}
        worker = subprocess.Popen(command, cwd=cli.path, env=cli.env | env, stderr=subprocess.PIPE, text=True)
        try:
            until(lambda: cli.query("SELECT 1 FROM runs_webhook WHERE done = (SELECT max(id) FROM runs_alertevent)"))
        finally:
            worker.kill()
            log = worker.communicate()[1]
    (message,) = hook.messages
    assert message["text"].startswith("Alert: right on app: since about") and "private" not in str(message)
    assert message["text"].endswith(f"\n{first.url}/alerts/{message['alert']['id']}/")
    kept = b"".join(file.read_bytes() for file in cli.path.rglob("*") if file.is_file())
    assert "Connection refused" in first.log() and SECRET not in first.log() + log
    assert SECRET.encode() not in kept
