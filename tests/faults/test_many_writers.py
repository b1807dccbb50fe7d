import json
import subprocess
import time
from pathlib import Path

from tests.support.counting import calls, write_workspace
from tests.support.services import until
from tests.support.stack import EVALSITE, Stack

REQUEST = {"program": "double", "dataset": "numbers"}
STATUSES = "SELECT status FROM runs_evaluation ORDER BY id"


def test_two_workers_a_command_and_the_web_server_write_at_once(cli):
    # With no Redis on the PATH, they all share the SQLite broker too.
    cli.env["PATH"] = str(Path(EVALSITE).parent)
    write_workspace(cli, cases=100, pause=0.005)
    hold = cli.write("hold", "")
    with Stack(cli, "--workers", 2) as stack:
        stack.api("evaluations", REQUEST)
        command = cli.start("eval", "double", "--dataset", "numbers", "--json", stdout=subprocess.PIPE)
        until(lambda: calls(cli)[13] == 2)
        stack.api("evaluations", REQUEST)
        hold.unlink()
        posted = 0
        while cli.query(STATUSES) != [("finished",)] * 3 and posted < 3000:
            stack.api("runs", [{"program": "double", "input": {"n": 1}, "output": 2}] * 5)
            posted += 5
            time.sleep(0.05)

        assert json.loads(command.communicate(timeout=60)[0])["gauges"]["right"]["passes"] == 75
        until(lambda: stack.api("gauges")["right"]["n"] == 300 + posted)

    assert calls(cli) == dict.fromkeys(range(100), 3)
    assert "locked" not in stack.log()
    assert "Traceback" not in stack.log()
