import resource
import subprocess

from tests.support.counting import write_workspace
from tests.support.stack import Cli

LARGE_OUTPUTS = "import secrets\n\ndef double(n):\n    return secrets.token_hex(50_000)\n"


def test_a_store_that_cannot_grow_gives_a_clear_error_and_stays_intact(tmp_path):
    """A limit on file size stands in for the full disk, which only root could arrange."""
    cli = Cli(tmp_path)
    write_workspace(cli, cases=60)
    cli.write("double.py", LARGE_OUTPUTS)
    command = cli.start("eval", "double", "--dataset", "numbers", stderr=subprocess.PIPE, preexec_fn=limit_files)
    said = command.communicate(timeout=120)[1]

    assert command.returncode == 2
    assert "disk is full" in said
    assert "Traceback" not in said
    assert cli.query("PRAGMA integrity_check") == [("ok",)]
    assert cli.json("resume", 1)["gauges"]["right"]["n"] == 60
    assert cli.query("SELECT count(*) FROM runs_run") == [(60,)]


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (3 * 2**20, 3 * 2**20))
