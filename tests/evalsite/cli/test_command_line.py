import os
import subprocess
import sys

import pytest

from evalsite.cli import COMMANDS
from tests.support.counting import write_workspace
from tests.support.services import free_port


def test_help_names_every_command_and_leaves_the_folder_alone(unused_cli):
    listed = unused_cli("--help", code=0).stdout
    assert all(f"\n  {name} " in listed for name in COMMANDS)
    assert list(unused_cli.path.iterdir()) == []


def test_eval_loads_nothing_of_the_web_or_of_celery(cli):
    write_workspace(cli, cases=2)
    done = cli("eval", "double", "--dataset", "numbers", env={"PYTHONPROFILEIMPORTTIME": "1"}, code=0)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "django.db.models" in loaded
    assert not loaded & {"celery", "kombu", "ninja", "plotly", "whitenoise", "waitress", "evalsite.urls"}


def test_python_m_does_not_take_a_users_modules_for_ours(cli):
    for name in ("runs", "gauges"):
        cli.write(f"{name}.py", "raise SystemExit('the workspace was imported')")
    command = [sys.executable, "-m", "evalsite", "list", "--json"]
    done = subprocess.run(command, cwd=cli.path, env=cli.env | {"PYTHONPATH": "."}, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[]", "")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/evals", "cannot be used"),
        ("me:hunter2@127.0.0.1", "must look like"),
    ],
)
def test_a_database_that_cannot_be_used_is_named_without_its_password(cli, url, cause):
    message = cli("list", env={"EVALSITE_DATABASE_URL": url.format(port=free_port())}, code=2).stderr
    assert cause in message
    assert "hunter2" not in message


def test_a_closed_pipe_ends_a_command_quietly(cli):
    reader, writer = os.pipe()
    os.close(reader)
    process = cli.start("list", "--json", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 141)
