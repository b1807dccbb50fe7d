"""A prompt with {text} is warned of wherever it is declared or planned, before any call."""

from tests.support.commands import provider
from tests.support.model_server import ModelServer
from tests.support.pages import words

SAID = '"{ticket}" in the prompt is no placeholder, and is sent as it stands. Write {{ input.ticket }}.'
PROGRAM = {"name": "brief", "model": "mock/small", "prompt": "Classify {ticket}"}


def test_the_form_the_plan_the_routes_and_eval_all_warn(client, command):
    with ModelServer("high") as server:
        command.write("evalsite.toml", provider(server))
        command.write("cases.csv", "ticket\nDown\n")
        command("import", "cases.csv", "--name", "cases")
        assert SAID in words(client.post("/new/program/", PROGRAM, follow=True))
        assert SAID in words(client.get("/programs/brief/edit/"))
        assert SAID in client.post("/api/v1/programs", PROGRAM, "application/json").json()["warnings"]
        request = {"program": "brief", "dataset": "cases"}
        assert SAID in words(client.get("/new/evaluation/", request))
        assert SAID in client.post("/api/v1/evaluations/plan", request, "application/json").json()["warnings"]
        # A cap of 0 on a priced model stops the command short of its first call.
        command.write("evalsite.toml", provider(server, price=1.0))
        assert SAID in command("eval", "brief", "--dataset", "cases", "--spend-cap", 0, code=1).stderr
        assert server.requests == []
        mended = client.post("/programs/brief/edit/", PROGRAM | {"prompt": "Classify {{ input.ticket }}"}, follow=True)
        assert "no placeholder" not in words(mended) + words(client.get("/new/evaluation/", request))
