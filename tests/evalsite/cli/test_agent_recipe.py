import pytest

from tests.support.recipes import follow

pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)


def test_the_recipe_finds_the_one_flaky_case_and_its_failed_tool(command, client):
    follow("agents.md", command)
    (failed,) = client.get("/api/v1/runs", {"tool": "refund", "step": "failed"}).json()["items"]
    steps = client.get(f"/api/v1/runs/{failed['id']}").json()["steps"]
    assert [(step["kind"], step["error"]) for step in steps] == [
        ("model", None),
        ("tool", "Error: there is no order 30."),
        ("model", None),
    ]
