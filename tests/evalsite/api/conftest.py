import json

import pytest

from runs.results.evaluations import find_evaluation
from runs.work.foreground import attend
from tests.support.model_server import ModelServer
from tests.support.quiz import provider, write_quiz
from tests.support.stack import Stack

TRACED_METRIC = '[metrics.json.v1]\ncandidate = "output"\nweights = { json_valid = 1 }\npass_at = 1\n'


class Api:
    """Each call returns the JSON, and fails unless the status is `status`, or without one a success."""

    def __init__(self, client):
        self.client = client

    def get(self, path, status=None, **query):
        return self._read(self.client.get(f"/api/v1/{path}", query), status)

    def post(self, path, body=None, status=None):
        text = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        return self._read(self.client.post(f"/api/v1/{path}", text, "application/json"), status)

    def upload(self, path, file, status=None, **fields):
        return self._read(self.client.post(f"/api/v1/{path}", {"file": file} | fields), status)

    def finish(self, started):
        """Do the workers' part here."""
        attend(find_evaluation(started["id"]))
        return self.get(f"evaluations/{started['id']}")

    def evaluate(self, program, **more):
        return self.finish(self.post("evaluations", {"program": program, "dataset": "quiz"} | more))

    def _read(self, response, status):
        assert response.status_code in ([status] if status else [200, 201]), response.content
        return response.json()


@pytest.fixture
def api(client):
    return Api(client)


@pytest.fixture
def quiz(workspace, api):
    write_quiz(workspace)
    assert api.post("sync")["errors"] == []
    return workspace


@pytest.fixture(scope="session")
def site(new_cli):
    """One real `evalsite up` on the quiz, with a model mock. Tests that share it keep to programs of their own."""
    cli = new_cli()
    with ModelServer("42") as model:
        write_quiz(cli, provider(model.url) + TRACED_METRIC)
        cli.write("traced.gauges", "gauge is_json {\n  judge via metric json@v1\n  for support-bot\n}\n")
        with Stack(cli) as stack:
            stack.model = model
            yield stack
