"""An evaluation's totals, model and cost, and the number that each of its bars judges."""

import json
import re

from tests.support.evaluating import CORRECT, evaluate, provider, set_up, write_cases
from tests.support.evaluation_pages import fetch, words
from tests.support.model_server import ModelServer
from tests.support.stack import Stack

ASKING = '[programs.asking]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
SECOND = 'gauge second {\n judge via exec "python3 judge.py"\n}\n'


def everywhere(client, command, id):
    page, report = fetch(client, f"/evaluations/{id}/"), command("export", id, "--format", "html").stdout
    return words(page), " ".join(command("show", id).stdout.split()), words(report)


def test_the_cases_that_pass_every_gauge_are_counted_alike_everywhere(client, command, workspace):
    set_up(
        workspace, cases=6, gauges=CORRECT + SECOND, program="def run(text):\n    return text.upper() * (text > 'w1')"
    )
    judge = "import json, sys\nid = json.load(sys.stdin)['scenario']\nassert id not in ('c0', 'c3')\n"
    workspace.write("judge.py", judge + "print(json.dumps({'ok': id != 'c2'}))")
    id = evaluate(repeats=2).pk

    # c0 and c1 fail the first gauge and c2 the second, which cannot judge c3.
    texts = everywhere(client, command, id)
    assert all("Passed: 2 of 5 cases on all of correct, second, and 1 more has a judge error" in text for text in texts)
    assert all("mean per run" in text and "8 of 12" in text and "Tokens" not in text for text in texts)
    passes = client.get(f"/api/v1/evaluations/{id}").json()["passes"]
    assert passes == {"gauges": ["correct", "second"], "passed": 2, "failed": 3, "undecided": 1, "judge_errors": 1}


def test_tokens_are_summed_and_the_list_has_model_and_cost_in_place_of_the_hash(client, command, workspace):
    with ModelServer("W0") as server:
        set_up(
            workspace, toml=ASKING + provider(server.url), program="import urllib.request\nrun = lambda text: text\n"
        )
        unknown, asked = evaluate(), evaluate("asking", spend_cap=1)

    # Each of the four calls has 10 tokens in and 5 out, and costs a cent.
    assert all("Tokens: 60 over 4 runs (40 in, 20 out)" in text for text in everywhere(client, command, asked.pk))
    assert command.json("show", asked.pk)["tokens"] == {"total": 60, "input": 40, "output": 20, "runs": 4}
    html = fetch(client, "/evaluations/")
    assert asked.protocol.fingerprint[:8] not in html
    for text in (words(html), " ".join(command("list").stdout.split())):
        assert re.search(r"asking v1 (model: )?mock/small .* \$0\.040 .* upper v1 (model: )?unknown .* unknown ", text)
    listed = [(each["models"], each["spend"]["program"]) for each in client.get("/api/v1/evaluations").json()["items"]]
    assert (listed, unknown.program_spend) == ([(["mock/small"], 0.04), ([], None)], 0)


def test_a_bars_state_stands_beside_the_number_that_it_judges(client, command, workspace):
    gauge = 'gauge {} {{\n judge via exec "python3 judge.py"\n expect {}\n}}\n'
    set_up(workspace, gauges=gauge.format("length", "p90 at most 50") + gauge.format("fine", "P(ok) at least 0.9"))
    write_cases(workspace, 10, size=lambda i: 10 if i < 7 else 90)
    judge = "import json, sys\nsize = json.load(sys.stdin)['meta']['size']\n"
    workspace.write("judge.py", judge + "print(json.dumps({'score': size, 'ok': size < 50}))")
    id = evaluate().pk

    # The mean of 34 would clear both bars.
    page, shown, report = everywhere(client, command, id)
    listed = words(fetch(client, "/evaluations/"))
    assert page.count("missed") == 2
    for text in (page, shown):
        assert re.search(r"p90 90(\.0)? missed", text) and "P(ok) 0.70 missed" in text
    assert re.search(r"p90 90(\.0)? [^[]+ \[p90 at most 50: missed", listed)
    assert "P(ok) 0.70 0.40 to 0.89 [P(ok) at least" in listed
    assert "p90 at most 50 is missed at 90" in report and "P(ok) at least 0.9 is missed at 0.70" in report


def test_a_pass_rate_that_equals_the_mean_shows_its_own_interval(client, command, workspace):
    set_up(workspace, gauges='gauge fine {\n judge via exec "python3 judge.py"\n expect P(ok) at least 0.9\n}\n')
    write_cases(workspace, 4, size=lambda i: [1, 0.75, 0.25, 0][i], topic=lambda i: "all")
    judge = "import json, sys\nsize = json.load(sys.stdin)['meta']['size']\n"
    workspace.write("judge.py", judge + "print(json.dumps({'score': size, 'ok': size > 0.5}))")
    id, other = evaluate().pk, evaluate().pk

    # Wilson's interval of 2 in 4.
    pages = [words(fetch(client, path)) for path in ("/evaluations/", f"/rank/?ids={id},{other}")]
    lines = [command("gauges").stdout.splitlines()[0], command("rank", id, other).stdout]
    assert all("0.15 to 0.85" in text for text in [*everywhere(client, command, id), *pages, *lines])
    assert "P(ok) 0.50 missed (0.15 to 0.85)" in command("show", id, "--group-by", "topic").stdout.partition(" by ")[2]
    live = ({"program": "upper", "input": {}, "output": "", "meta": {"size": n / 3, "topic": "all"}} for n in range(4))
    workspace.write("live.jsonl", "\n".join(map(json.dumps, live)))
    command("ingest", "live.jsonl")
    assert "P(ok) 0.50 0.15 to 0.85" in words(fetch(client, "/runs/?group=meta.topic")).partition("Interval")[2]


def test_a_scoring_of_past_runs_shows_no_bars_state_on_pages(client, command, workspace):
    set_up(workspace, gauges="", program="def run(text):\n    return text\n")
    evaluate()
    workspace.write("all.gauges", CORRECT)
    id = command.json("score", "correct", code=1)["id"]

    page, shown, report = everywhere(client, command, id)
    listed = words(fetch(client, "/evaluations/", shelf="scorings"))
    assert all("0.00" in text and "missed" not in text for text in (page, listed, report.partition("Gauges")[2]))
    assert "each program's standing" in page and "about these runs alone" in shown
    assert client.get(f"/api/v1/evaluations/{id}").json()["gauges"]["correct"]["bar"]["state"] == "missed"


def test_a_sample_and_a_gauge_that_was_left_out_are_stated_everywhere(client, command, workspace):
    other = '[metrics.other.v1]\nreference = "reference.absent"\nweights = { exact_match = 1 }\n'
    set_up(workspace, toml=other, gauges=CORRECT + "gauge elsewhere {\n judge via metric other@v1\n}\n")
    shown = command.json("eval", "upper", "--dataset", "cases", "--sample", 2, "--seed", 7)
    (note,) = shown["notes"]
    assert shown["sample"] == 2 and "elsewhere" in note
    assert all(note in text and "seed 7" in text for text in everywhere(client, command, shown["id"]))


def test_cases_are_in_view_on_arrival_and_the_protocol_is_folded(cli, page):
    gauges = "".join(CORRECT.replace("correct", f"check_{n}") for n in range(6))
    set_up(cli, gauges=gauges, program="def run(text):\n    return text.upper() * (text[-1] > '2')\n")
    write_cases(cli, 80, topic=lambda i: f"topic {i % 10}")
    cli("eval", "upper", "--dataset", "cases", code=1)
    with Stack(cli) as stack:
        page.goto(stack.link)
        page.goto(f"{stack.url}/evaluations/1/")
        cases, protocol = page.locator("table.cases tbody tr"), page.locator("#protocol table")
        box = cases.nth(4).bounding_box()
        assert box["y"] + box["height"] < 900 and not protocol.is_visible()

        page.get_by_role("link", name="topic 0").last.click()
        cases.first.wait_for(state="detached")
        page.reload()
        assert cases.count() == 0
        page.get_by_role("link", name="Protocol", exact=True).click()
        protocol.wait_for()

        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto(f"{stack.url}/evaluations/")
        assert page.locator("#evaluations .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_blank_reference_is_a_judge_error_in_every_line(client, workspace):
    set_up(workspace)
    write_cases(workspace, 8, answer=lambda n: "" if n < 2 else f"W{n}" if n > 2 else "no", kind=lambda n: "ab"[n % 2])
    text = words(fetch(client, f"/evaluations/{evaluate().pk}/", group="meta.kind"))
    assert "5 of 6 pass" in text and "Passed: 5 of 6 cases on correct, and 2 more have a judge error" in text
    assert "Judge errors 2" in text and "undecided" not in text and "out program errors" not in text


def test_the_columns_that_leave_out_program_errors_are_named(client, workspace):
    set_up(workspace, program="def run(text):\n    assert text != 'w0'\n    return text.upper()\n")
    write_cases(workspace, 8, kind=lambda n: "ab"[n % 2])
    text = words(fetch(client, f"/evaluations/{evaluate().pk}/", group="meta.kind"))
    assert "Program errors 1" in text and "The column exact_match leaves out program errors, which score 0." in text
