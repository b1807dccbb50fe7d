import re
import sys

from runs.actions.sync import require_sync
from runs.work.workers import beat
from tests.support.evaluating import set_up
from tests.support.pages import send, words


def test_an_empty_workspace_shows_the_path_to_a_first_result(client):
    assert "Upload a file" in words(client.get("/"))
    for path, advice in {"/runs/": "evalsite ingest", "/datasets/": "evalsite import", "/programs/": "Declare"}.items():
        assert advice in words(client.get(path))


def test_the_banner_says_how_to_start_a_worker_until_one_is_alive(client):
    page = words(client.get("/runs/"))
    assert "No worker is alive." in page and "evalsite worker" in page
    beat("a", "evaluations")
    assert "No worker is alive on the live queue." in words(client.get("/workers/"))
    beat("b", "live")
    assert "No worker" not in words(client.get("/runs/"))


def test_check_errors_in_the_workspace_are_shown(client, workspace):
    workspace.write("evalsite.toml", "exec_alow = []\n")
    assert "unknown key exec_alow" in words(client.get("/problems/"))


def test_a_sandbox_that_does_not_work_is_reported(client, workspace):
    set_up(workspace, gauges='gauge same {\n judge via exec "python3 judge.py"\n}\n')
    require_sync()
    declared = (workspace.path / "evalsite.toml").read_text()
    sandbox = "landlock" if sys.platform == "darwin" else "seatbelt"
    foreign = f'\n[sandbox]\nuse = "{sandbox}"\n'
    workspace.write("evalsite.toml", declared + foreign)
    assert "No sandbox works here, so exec judges do not run" in words(client.get("/problems/"))
    workspace.write("evalsite.toml", declared + foreign + "allow_unsandboxed = true\n")
    assert "Exec judges run unsandboxed" in words(client.get("/problems/"))


def test_a_poll_gets_a_page_only_when_something_arrived(client):
    send({"output": "first"})
    for path in ("/", "/runs/"):
        seen = {"X-Seen": re.search(r'"X-Seen": "([^"]*)"', client.get(path).text)[1]}
        assert client.get(path, headers=seen).status_code == 204
        send({"output": "another"})
        assert client.get(path, headers=seen).status_code == 200
