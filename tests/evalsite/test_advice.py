"""One piece of advice, in the words of each front end."""

import re

import pytest

from evalsite.api.advice import as_request
from evalsite.cli import COMMANDS
from evalsite.cli.advice import as_command
from evalsite.pages.tags.advice import advice as as_html
from evalsite.pages.tags.advice import links_for
from gauges.core.errors import Action, Advice
from tests.support.evaluating import TONE, provider, queue, set_up
from tests.support.evaluation_pages import words


@pytest.mark.parametrize("action", [action for action in Action if action != Action.EDIT_CONFIG])
def test_advice_names_only_routes_commands_and_pages_that_exist(action, client, workspace):
    set_up(workspace)
    advice = Advice(action, "Do this", (queue().pk,), ("correct",))
    request, command, html = as_request(advice), as_command(advice), as_html([advice])
    assert "evalsite " not in request + html and "--" not in request + html and "/api/" not in command + html
    for method, path in re.findall(r"(GET|POST) (/[^\s?]+)", request):
        paths = client.get("/api/v1/openapi.json").json()["paths"]
        template = re.sub(r"/(\d+|ID)/", "/{id}/", path).replace("/correct/", "/{name}/")
        assert method.lower() in paths[template]
    assert set(re.findall(r"evalsite (\w+)", command)) <= set(COMMANDS)
    for address, _ in links_for(advice):
        assert client.get(address).status_code == 200


def test_a_missing_cap_is_a_flag_a_key_or_a_field(client, command, workspace):
    set_up(workspace, gauges=TONE, toml=provider("http://127.0.0.1:1/v1"))
    asked = {"program": "upper", "dataset": "cases", "gauges": ["tone"]}
    said = command("eval", "upper", "--dataset", "cases", "--gauge", "tone", code=2).stderr
    assert "is paid. Set a spend cap: add --spend-cap USD" in said
    answer = client.post("/api/v1/evaluations", asked, "application/json").json()
    assert answer["error"].endswith("is paid. Set a spend cap: send spend_cap") and answer["field"] == "spend_cap"
    form = client.post("/new/evaluation/", asked).context["form"]
    assert form.errors == {"spend_cap": ["Gauge tone calls mock/small, which is paid. Set a spend cap."]}


def test_lines_for_the_configuration_can_be_copied_whatever_the_sentence_holds():
    shown = as_html([Advice(Action.EDIT_CONFIG, "Allow `a:\nb`, so", lines='exec_allow = ["<a>"]')])
    assert "<pre>exec_allow = [&quot;&lt;a&gt;&quot;]</pre>" in shown and "Allow `a:\nb`, so:</p>" in shown


def test_a_page_that_is_not_found_links_to_the_list(client):
    page = client.get("/evaluations/7/")
    assert page.status_code == 404 and "There is no evaluation 7. See which there are. Evaluations" in words(page.text)
