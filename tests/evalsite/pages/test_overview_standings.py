"""The overview answers "how are my programs doing?"."""

import re
import subprocess
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from playwright.sync_api import expect

from runs.actions.evaluations import set_baseline
from runs.actions.sync import require_sync
from runs.models import Evaluation
from tests.support.evaluating import edit, evaluate, queue, set_up
from tests.support.pages import listed_runs, send, words

RIGHT, WRONG = ({"output": output, "reference": {"answer": "A"}} for output in "AB")
POOR = '[programs.poor]\npython = "poor:run"\n'


@pytest.fixture
def programs(workspace):
    """Of 40 cases, `upper` gets all right and `poor` the first ten."""
    set_up(workspace, cases=40, toml='model = "none"\n' + POOR + 'model = "none"\n')
    workspace.write("poor.py", "def run(text):\n    return text.upper() if len(text) == 2 else text\n")
    require_sync()


def attention(client):
    """Each entry's words and link. The API lists the same."""
    section = client.get("/?show=all").text.partition('id="attention"')[2].partition("</section>")[0]
    entries = re.findall(r"<li>(.*?)</li>", section, re.DOTALL)
    assert len(entries) == len(client.get("/api/v1/attention").json())
    return {
        " ".join(unescape(re.sub("<[^>]*>", " ", entry)).split()): unescape(re.search('href="(.*?)"', entry)[1])
        for entry in entries
    }


def test_a_weak_baseline_beside_a_good_program_needs_no_attention(client, programs):
    set_baseline(evaluate("poor"))
    evaluate("upper")
    shown = words(client.get("/"))
    assert re.search(
        r"poor v1 baseline #\d+ · 40 cases .* 0\.25 missed .* upper v1 #.* 1\.0+ established better", shown
    )
    assert attention(client) == {}


def test_a_gain_that_is_owed_to_the_baselines_errors_is_not_called_better(client, workspace, programs):
    workspace.write("poor.py", "def run(text):\n    assert len(text) == 2\n    return text.upper()\n")
    set_baseline(evaluate("poor"))
    evaluate("upper")
    assert "30 program errors" in words(client.get("/")) and "better" not in words(client.get("/"))


def test_a_bar_that_no_program_meets_links_to_the_failing_cases(client, programs):
    evaluation = evaluate("poor")
    text = "missed correct on cases No program meets P(ok) at least 0.9. It is missed by poor, at 0.25 (0.14 to 0.40)."
    assert attention(client) == {text: f"/evaluations/{evaluation.pk}/?gauge=correct&show=failed"}


def test_a_regression_since_the_baseline_links_to_the_comparison(client, workspace, programs):
    evaluate("poor")
    set_baseline(baseline := evaluate("upper"))
    assert attention(client) == {}, "poor lost to the baseline before it was one"
    edit(workspace, "program.py", "text.upper()", "text.upper() if text != 'w0' and len(text) < 3 else ''")
    broken = evaluate("upper")
    link = attention(client)["regression upper on cases Worse than the baseline, upper v1, on correct."]
    assert f"baseline={baseline.pk}&candidate={broken.pk}" in link and "egression" in words(client.get(link))
    assert re.search(r"upper v1 baseline .* established .* upper v2 .* missed .* worse", words(client.get("/")))
    edit(workspace, "program.py", "else ''", "else text.upper()")
    evaluate("upper")
    assert attention(client) == {}


def test_a_later_evaluation_by_another_gauge_hides_neither_a_regression_nor_its_errors(client, workspace, programs):
    set_baseline(evaluate("upper"))
    workspace.write("poor.py", "def run(text):\n    assert len(text) == 2\n    return text.upper()\n")
    broken = evaluate("poor")
    workspace.write("poor.py", "def run(text):\n    return text\n")
    evaluate("poor", metrics=["exact@v1"])
    regression, errors = (f"{text} {link}" for text, link in attention(client).items())
    assert "on correct. Program errors decide that. Without them: undecided on correct." in regression
    assert f"candidate={broken.pk}&" in regression
    assert f"The program failed in 30 of 40 runs. /evaluations/{broken.pk}/" in errors
    assert "worse by errors" in words(client.get("/"))


def test_live_misses_and_errors_link_to_exactly_their_runs(client, programs):
    send(
        WRONG | {"started_at": datetime.now(UTC) - timedelta(days=8)}, {"error": "Old."} | {"started_at": "2020-01-01"}
    )
    send(WRONG, program="other"), send(*[RIGHT] * 30, program="other")
    *wrong, crashed = send(WRONG, WRONG, WRONG, RIGHT | {"error": "Boom."})
    (unjudged,) = send({"output": "A", "reference": {"answer": None}})
    found = {text: listed_runs(client.get(link)) for text, link in attention(client).items()}
    assert [text.partition(". ")[0] for text in found] == [
        "missed upper, live correct is at 0.00 (0.00 to 0.49) on 4 live runs, and its bar is P(ok) at least 0.9",
        "program error upper, live The program failed in 1 of 5 runs.",
        "judge error upper, live correct gave no score for 1 of 5 runs.",
    ]
    assert list(map(sorted, found.values())) == [[run.pk for run in (*wrong, crashed)], [crashed.pk], [unjudged.pk]]
    assert "4 of 5 scored" in words(client.get("/"))


def test_paused_work_and_an_evaluations_errors_need_attention(client, workspace, programs):
    edit(workspace, "program.py", "return", "assert text != 'w0'\n    return")
    evaluation, paused, waiting = evaluate(), queue(), queue()
    Evaluation.objects.filter(pk=paused.pk).update(status="paused", reason="The provider is down.")
    errors = f"/evaluations/{evaluation.pk}/?show=errors"
    assert attention(client) == {
        f"paused Evaluation {paused.pk} of upper The provider is down.": f"/evaluations/{paused.pk}/",
        "program error upper on cases The program failed in 1 of 40 runs.": errors,
    }
    assert f"At work queued #{waiting.pk} · upper on cases" in words(client.get("/"))


def test_the_trend_is_one_programs_last_30_days_with_gaps(client, programs):
    for day, right in ((-30, 0), (1, 100), (2, 90), (4, 50)):
        moment = {"started_at": datetime(2025, 3, 1, 12, tzinfo=UTC) + timedelta(days=day)}
        send(*[RIGHT | moment] * right, *[WRONG | moment] * (100 - right))
    send(WRONG | moment, program="other")
    page = client.get("/")
    (trend,) = [trend for each in page.context["live"] for *_, trend in each["lines"] if each["section"].runs > 1]
    points = trend.series["live"]
    assert (points.value[points.n > 0].tolist(), points.n.min()) == ([1, 0.9, 0.5], 0)
    assert re.search(r"from 1.0* on 2 Mar to 0.50* on 5 Mar", page.text)


def test_a_poll_sees_a_new_baseline(client, programs):
    evaluation = evaluate()
    seen = {"X-Seen": re.search(r'"X-Seen": "([^"]*)"', client.get("/").text)[1]}
    set_baseline(evaluation)
    assert client.get("/", headers=seen).status_code == 200


def test_the_empty_overviews_command_sends_a_run_that_appears(cli, stack, page):
    page.goto(stack.link)
    command = page.locator("#first-run pre").inner_text()
    subprocess.run(command, shell=True, cwd=cli.path, env=cli.env | {"no_proxy": "*"}, check=True, timeout=60)
    expect(page.get_by_role("region", name="my_app, live")).to_contain_text("1 run", timeout=15_000)
    expect(page.locator("#first-run")).to_have_count(0)


def test_gauges_past_the_twelfth_are_a_click_away_and_a_missed_bar_keeps_its_place(client, workspace):
    bars = {f"g{n:02}": "P(ok) at least 0.9" for n in range(13)} | {"last": "P(ok) at most 0.1"}
    declared = (f"gauge {name} {{ judge via metric exact@v1 expect {bar} }}\n" for name, bar in bars.items())
    set_up(workspace, cases=2, gauges="gauge bare { judge via metric exact@v1 }\n" + "".join(declared))
    evaluate(), send(RIGHT)
    for address, shown, links in (("/", [*list(bars)[:11], "last"], 2), ("/?show=all", [*bars, "bare"], 0)):
        page = client.get(address).text
        assert re.findall(r'class="plain" href="/gauges/(\w+)/', page) == shown * 2
        assert page.count('href="?show=all">Show 3 more gauges<') == links
        assert "last on cases" in page


def test_a_built_in_gauges_bar_comes_before_gauges_without_one(client, workspace):
    bare = "".join(f"gauge g{n:02} {{ judge via metric exact@v1 }}\n" for n in range(12))
    set_up(workspace, cases=2, gauges=bare + "gauge std.latency { expect p90 at most 60000 }")
    evaluate()
    shown = re.findall(r'class="plain" href="/gauges/([\w.]+)/', client.get("/").text)
    assert shown == ["std.latency", *(f"g{n:02}" for n in range(11))]
