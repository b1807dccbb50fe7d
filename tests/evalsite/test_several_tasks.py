"""One workspace with several unrelated programs, datasets and gauges."""

import pytest

from gauges.models import Gauge
from runs.actions.sync import sync
from runs.models import Evaluation, Run
from tests.support.commands import jsonl, write_quiz
from tests.support.evaluation_pages import fetch, words
from tests.support.gauge_pages import equals_gauge, live_runs, resend

TOML = """
[datasets.requests]
file = "requests.jsonl"
input = ["request", "tools"]
reference = ["calls"]

[datasets.tweets]
file = "tweets.jsonl"
input = ["text"]
reference = ["mood"]

[programs.agent]
python = "apps:help_with"

[programs.mood]
python = "apps:classify"

[metrics.calls.v1]
reference = "reference.calls"
weights = { tool_calls = 1 }

[metrics.answer.v1]
reference = "reference.answer"
weights = { exact_match = 1 }
"""
APPS = "def help_with(request, tools):\n    return 'done'\n\ndef classify(text):\n    return 'glad'\n"
GAUGES = "gauge resolved { judge via metric calls@v1 }\ngauge answered { judge via metric answer@v1 }\n"
JSON = '[metrics.json.v1]\ngate = ["json_valid"]\npass_at = 1\n'
ON_QUIZ = ("--dataset", "quiz", "--against")


@pytest.fixture
def tasks(command):
    command.write("requests.jsonl", jsonl([{"request": "Refund", "tools": ["pay"], "calls": [{"name": "pay"}]}]))
    command.write("tweets.jsonl", jsonl([{"text": "Nice", "mood": "glad"}, {"text": "Ugh", "mood": "sad"}]))
    for name, text in {"evalsite.toml": TOML, "apps.py": APPS, "all.gauges": GAUGES}.items():
        command.write(name, text)
    assert sync().errors == []


def only_id():
    return Evaluation.objects.get().pk


def form_for(client, **asked):
    return client.get("/new/evaluation/", asked)


def test_the_form_takes_a_dataset_that_the_program_can_and_a_crash_is_the_headline(command, client, tasks):
    moved = form_for(client, program="agent", dataset="tweets", was_program="mood", was_dataset="tweets")
    assert moved.context["form"]["dataset"].value() == "requests"
    assert "cannot take" not in words(moved.text) and "No gauge will" not in words(moved.text)
    warned = words(form_for(client, program="agent", dataset="tweets").text)
    assert "agent cannot take the input of case 1: help_with needs request, tools and has no parameter text." in warned
    assert "No gauge will judge these outputs" in warned

    headline = "Every run crashed: 2 program errors, and no output."
    assert command("eval", "agent", "--dataset", "tweets").stdout.splitlines()[2] == headline
    assert f"{headline} First program error" in words(fetch(client, f"/evaluations/{only_id()}/"))
    assert headline in command("export", only_id(), "--format", "html").stdout
    assert form_for(client, program="agent").context["form"]["dataset"].value() == "requests"


@pytest.mark.parametrize(
    ("source", "is_warned"),
    [
        ("def classify(text, *, tone): ...", True),
        ("async def classify(text, /): ...", True),
        ("def classify(text, tone=1, *, mode=2): ...", False),
        ("def classify(**fields): ...", False),
        ("@wrapped\ndef classify(other): ...", False),
        ("def classify(other): ...\nclassify = wrapped(classify)", False),
    ],
)
def test_parameters_are_doubted_only_where_the_source_settles_them(command, client, tasks, source, is_warned):
    command.write("apps.py", source)
    assert ("cannot take" in form_for(client, program="mood", dataset="tweets").text) == is_warned


def test_outputs_that_no_gauge_judged_say_so_first_and_what_is_left_out_once(command, client, tasks):
    printed = command("eval", "mood", "--dataset", "tweets")
    assert printed.stdout.splitlines()[2].startswith("No gauge judged these outputs")
    assert "No gauge judged these outputs" in words(fetch(client, f"/evaluations/{only_id()}/"))
    for output in (printed.output, command("show", only_id()).output):
        (line,) = [each for each in output.splitlines() if "left out" in each]
        assert "resolved reads reference.calls" in line and "answered reads reference.answer" in line


def test_a_blank_run_is_one_of_the_forms_dataset_and_the_only_reference_holds_the_calls(command, client, tasks):
    command("eval", "agent", "--dataset", "requests")
    command("eval", "mood", "--dataset", "tweets")
    for query in ("dataset=requests", "dataset=requests&program=agent"):
        page = client.get(f"/new/gauge/?{query}&goal=tools")
        assert page.context["form"]["calls"].value() == "reference.calls"
        tried = resend(client, page, action="try", **{"try-on": "run"})
        assert tried.context["run"] == Run.objects.get(program_version__program__name="agent")


def test_the_bar_menu_has_a_pass_rate(client, workspace):
    assert '<option value="P">Pass rate</option>' in client.get("/new/gauge/").text


def test_a_gate_that_fails_only_on_a_new_gauge_says_how_to_keep_it_to_its_program(command):
    write_quiz(command)
    baseline = command.evaluate("good")
    write_quiz(command, more='[metrics.no.v1]\nreference = "input.question"\nweights = { exact_match = 1 }\n')
    gauge = "gauge other { judge via metric no@v1 expect mean at least 0.9 %s }"
    command.write("other.gauges", gauge % "")
    printed = command("eval", "good", *ON_QUIZ, baseline, code=1).stdout
    assert "The baseline never had this gauge" in printed and "add `for PROGRAM`" in printed
    assert "never had" not in command("eval", "poor", *ON_QUIZ, baseline, "--max-drop", 0, code=1).stdout
    command.write("other.gauges", gauge % "for poor")
    command("eval", "good", *ON_QUIZ, baseline)


@pytest.mark.parametrize("scope", ["", "for agent"])
def test_alerts_pass_over_a_bar_that_has_nothing_to_do_with_the_live_runs(command, tasks, scope):
    command.write("evalsite.toml", TOML + JSON)
    resolved = f"gauge resolved {{ judge via metric json@v1 expect pass^4 at least 0.9 {scope} }}"
    if not scope:
        command.write("evalsite.toml", TOML + JSON + JSON.replace("json.", "tools.") + 'candidate = "output.calls"\n')
        resolved = resolved.replace("json@", "tools@")
    command.write("all.gauges", resolved + "\ngauge whole { judge via metric json@v1 expect P(ok) at least 0.5 }")
    assert sync().errors == []
    live_runs("{}", "{}")
    assert "resolved" not in command("alerts").output
    assert "cannot be watched" in command("alerts", "--gauge", "resolved").output


def test_a_bundle_with_a_dashboard_gauge_comes_with_the_text_that_puts_it_in_files(command, client):
    write_quiz(command)
    assert command("export", command.evaluate("good"), "--format", "bundle").stderr == ""
    equals_gauge("same_text")
    baseline = command.evaluate("good")
    assert "same_text is in no file" in words(fetch(client, f"/evaluations/{baseline}/"))
    said = command("export", baseline, "--format", "bundle", "-o", "main.bundle").stderr
    gauge, toml = said.partition("Put this in a .gauges file:\n")[2].split("Add this to evalsite.toml:\n")

    Gauge.objects.filter(name="same_text").update(archived=True)
    refused = command("eval", "good", *ON_QUIZ, "main.bundle", code=2).stderr
    assert gauge in refused and toml.strip() in refused
    assert "evalsite export ID --format bundle" in refused and "evalsite baseline" not in refused
    write_quiz(command, more=toml)
    command.write("more.gauges", gauge)
    command("eval", "good", *ON_QUIZ, "main.bundle")
    assert command("export", baseline, "--format", "bundle").stderr == ""


@pytest.mark.parametrize(
    ("lines", "nearest"),
    [
        ('gate = ["json_valid"]\npass_al = 1', "pass_at"),
        ('gate = ["json_valid"]\nextend = "v0"', "extends"),
        ('gate = [{ check = "label", ignorecase = true }]', "ignore_case"),
        ('gate = [{ check = "not_empty", at_lest = 1 }]', "at_least"),
        ('semantic = { constraints = "reference.c", modle = "a/b" }', "model"),
    ],
)
def test_a_misspelt_key_of_a_metric_names_the_file_and_the_nearest_key(workspace, lines, nearest):
    workspace.write("evalsite.toml", f"[metrics.m.v1]\n{lines}\n")
    (error,) = sync().errors
    assert error.startswith("evalsite.toml: m@v1: ") and error.endswith(f'Did you mean "{nearest}"?')
