import signal
import socket
import urllib.request
from pathlib import Path

import psutil

from tests.support.counting import calls, write_workspace
from tests.support.services import free_port, listening, until
from tests.support.stack import EVALSITE, Cli, Stack, running

SHADOWS = ("runs", "gauges", "evalsite", "redis", "kombu", "waitress", "celery", "numpy")


def test_a_workspace_is_served_from_a_check_error_to_ctrl_c_with_no_redis(cli):
    cli.env["PATH"] = str(Path(EVALSITE).parent)
    write_workspace(cli, cases=8)
    cli.write("right.gauges", "gauge right { judge via }")
    for name in SHADOWS:
        cli.write(f"{name}.py", "raise SystemExit('the workspace was imported')")

    with Stack(cli) as stack:
        assert "right.gauges:1" in stack.log()
        assert stack.url in cli("up", "--port", 0, "--no-browser", code=2).stderr
        link = stack.link.replace("/?", "/api/v1/gauges?")
        with urllib.request.build_opener(urllib.request.HTTPCookieProcessor()).open(link) as signed_in:
            assert signed_in.url == f"{stack.url}/api/v1/gauges"

        write_workspace(cli, cases=8)
        until(lambda: cli.query("SELECT id FROM runs_program"))
        run = {"program": "double", "input": {"n": 1}, "output": 2}
        stack.api("runs", run)
        until(lambda: stack.api("gauges")["right"]["passes"] == 1)
        assert cli.path.joinpath(".evalsite/broker/broker.sqlite3").exists()

        cli.write("judge.py", "print('{\"ok\": false}')")
        until(lambda: "right is now at version 2" in stack.log())

        everything = psutil.Process(stack.process.pid).children(recursive=True)
        stack.process.send_signal(signal.SIGINT)
        assert stack.process.wait(30) == 0

    until(lambda: not running(everything))
    assert cli.query("SELECT name FROM runs_worker") == []
    assert stack.log().count(stack.token) == 1
    assert "started again" not in stack.log()
    assert "Traceback" not in stack.log()


def test_kill_9_leaves_no_orphan_and_the_next_up_goes_on_in_a_long_odd_path(cli, redis):
    cli = Cli(cli.path / ("é #?%" + "long" * 30), **cli.env)
    write_workspace(cli, cases=20)
    hold = cli.write("hold", "")

    with Stack(cli) as stack:
        started = stack.api("evaluations", {"program": "double", "dataset": "numbers"})
        until(lambda: calls(cli)[13])
        everything = psutil.Process(stack.process.pid).children(recursive=True)
        assert stack.child("redis") in everything
        stack.process.kill()
        until(lambda: not running(everything), 20)
        assert not listening(stack.port)

    hold.unlink()
    with Stack(cli) as stack:
        until(lambda: stack.api(f"evaluations/{started['id']}")["status"] == "finished")
    assert cli.query("SELECT count(*) FROM runs_run") == [(20,)]


def test_a_busy_port_is_refused(cli):
    with socket.create_server(("127.0.0.1", port := free_port())):
        assert f"Port {port} is in use" in cli("up", "--port", port, "--no-browser", code=2).stderr
