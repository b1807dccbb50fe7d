from runs.actions.sync import require_sync
from runs.models import Program, Run
from tests.support.evaluating import evaluate, provider, set_up
from tests.support.model_server import ModelServer
from tests.support.pages import words

PROMPT = {"name": "brief", "model": "mock/small", "prompt": "Shorten:\r\n{{ input.text }}", "temperature": "0,5"}


def test_a_prompt_program_is_declared_run_edited_and_archived(client, workspace):
    with ModelServer("Short.") as server:
        workspace.write("evalsite.toml", provider(server.url))
        assert "[programs.brief]" in words(client.post("/new/program/", PROMPT, follow=True))
        response = client.post("/programs/brief/", {"input": '{"text": "Long."}'})
    assert (server.requests[0].text, server.requests[0].body["temperature"]) == ("Shorten:\nLong.", 0.5)
    assert response.url == f"/runs/{Run.objects.get(live=True, excerpt='Short.').pk}/"
    assert "There is a program brief already" in words(client.post("/new/program/", PROMPT))
    edited = client.post("/programs/brief/edit/", PROMPT | {"temperature": ""}, follow=True)
    assert "<del>- temperature = 0.5</del>" in edited.text
    client.post("/programs/brief/archive/")
    assert Program.objects.get().archived


def test_a_refused_declaration_keeps_what_was_typed(client):
    page = words(client.post("/new/program/", PROMPT | {"prompt": "Copy {{ reference.answer }}"}))
    assert "a program sees only its input" in page and "Copy {{ reference.answer }}" in page
    assert "[providers.ollama]" in page


def test_a_page_declares_recorded_outputs_but_no_code(client):
    response = client.post("/new/program/?kind=exec", {"name": "mine", "exec": "python3 mine.py"})
    assert "exec_allow" in words(response) and not Program.objects.exists()
    client.post("/new/program/?kind=recorded", {"name": "old", "recorded": "meta.answer"})
    assert Program.objects.get().current.kind == "recorded"


def test_versions_show_their_scores_and_their_diff(client, workspace):
    set_up(workspace, program="def run(text):\n    return text\n")
    evaluate()
    workspace.write("program.py", "def run(text):\n    return text.upper()\n")
    evaluate()
    response = client.get("/programs/upper/")
    # Wilson's interval for 4 of 4 starts at 0.51.
    assert "correct 1.00 0.51 to 1.00 · N 4 0.00 0.00 to 0.49" in words(response)
    assert "<ins>+     return text.upper()</ins>" in response.text
    assert "on the dashboard" not in words(client.get("/programs/"))


def test_input_that_is_not_json_runs_nothing(client, workspace):
    set_up(workspace)
    require_sync()
    assert "curly quotes" in words(client.post("/programs/upper/", {"input": "{“text”: 1}"}))
    assert "is a JSON object" in words(client.post("/programs/upper/", {"input": "[]"}))
    assert not Run.objects.exists()


def test_the_pages_for_declaring_fetch_the_check_errors(client):
    for path in ("/programs/", "/new/program/", "/gauges/", "/new/gauge/"):
        assert 'hx-get="/problems/"' in client.get(path).text
    assert "hx-swap-oob" not in client.get("/problems/").text
    assert 'id="warnings" hx-swap-oob' in client.get("/problems/?warnings").text
