import re

from playwright.sync_api import expect

from tests.support.evaluating import CORRECT, DATASET, EXACT, evaluate, provider, set_up, write_cases
from tests.support.evaluation_pages import fetch, rows, words
from tests.support.model_server import ModelServer
from tests.support.stack import Stack

RECORDED = '[programs.old]\nrecorded = "meta.old"\n[programs.new]\nrecorded = "meta.new"\n'


def compared(client, baseline, candidate, **query):
    return fetch(client, "/compare/", baseline=baseline.pk, candidate=candidate.pk, **query)


def test_five_broken_cases_of_eleven_are_undecided_and_listed_first(client, workspace):
    set_up(workspace, toml=RECORDED)
    new = [f"W{i}" if i < 6 else f"W{i} <u>oops" for i in range(11)]
    write_cases(workspace, 11, old=lambda i: f"W{i}", new=new.__getitem__, topic=lambda i: "007" if i < 6 else "late")
    old, new = evaluate("old"), evaluate("new")
    html = compared(client, old, new)

    assert "Undecided: no change stands out from the noise. 5 cases went from pass to fail" in words(html)
    assert re.search(r"correct undecided 1.0+ 0.55? −0.45 .* 0.0625 <1% 0 5 6", rows(html, "gauge")[0])
    assert re.findall(r"(c\d+)( pass to fail)? text:", words(html))[:6] == [
        *((f"c{i}", " pass to fail") for i in range(6, 11)),
        ("c0", ""),
    ]
    assert "<ins> &lt;u&gt;oops</ins>" in html
    assert [row.split()[0] for row in rows(html, "group")] == ["late", "007"]
    assert "Not compared: std." in words(html)
    assert "pass to fail text:" not in words(compared(client, old, new, **{"in": 0}))
    report = client.get("/compare/export/", {"baseline": old.pk, "candidate": new.pk})
    assert b"Undecided" in b"".join(report.streaming_content)


def test_a_gain_on_one_repeat_of_a_model_comes_with_the_command_that_settles_it(client, workspace):
    with ModelServer(lambda request: request.text.upper()) as server:
        ask = '[programs.ask]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
        set_up(workspace, cases=8, toml='[programs.echo]\nrecorded = "input.text"\n' + ask + provider(server.url))
        old, new = evaluate("echo"), evaluate("ask")

    text = words(compared(client, old, new))
    assert "gain withheld" in text
    assert "evalsite eval ask --dataset cases --gauge correct --repeats 3" in text
    assert "Regression on correct" in words(compared(client, new, old))


def test_an_edited_case_is_named_and_no_delta_is_shown(client, workspace):
    set_up(workspace)
    old = evaluate()
    write_cases(workspace, 4, answer=lambda i: "other" if i == 2 else f"W{i}")
    text = words(compared(client, old, evaluate()))

    assert "A different experiment" in text
    assert "Edited c2" in text
    assert "P(better)" not in text


def test_without_ids_it_offers_a_picker(client, workspace):
    assert "Nothing to compare yet" in fetch(client, "/compare/")
    set_up(workspace, toml=RECORDED)
    write_cases(workspace, 2, old=str, new=str)
    evaluate("old"), evaluate("new")
    assert fetch(client, "/compare/").count("new v1 on cases v1") == 2
    assert client.get("/compare/", {"baseline": "99999"}).status_code == 404


def test_each_way_out_of_a_different_experiment_works_from_the_page(cli, page):
    def declare(url, model, metric):
        program = f'[programs.p]\nprompt = "{{{{ input.text }}}}"\nmodel = "mock/{model}"\n'
        second = '[metrics.exact.v2]\nextends = "v1"\nweights = { token_f1 = 1 }\n'
        cli.write("evalsite.toml", DATASET + EXACT + second + program + provider(url, price=None))
        cli.write("all.gauges", CORRECT.replace("v1", metric))

    def start():
        page.goto(f"{stack.url}/new/evaluation/")
        page.get_by_label("Repeats").fill("1")
        expect(page.locator("#plan .lead")).to_have_text("8 runs")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("h1")).to_contain_text("finished", timeout=60_000)

    with ModelServer(lambda request: request.text.upper() if request.body["model"] == "small" else "no") as server:
        declare(server.url, "small", "v1")
        write_cases(cli, 8)
        with Stack(cli) as stack:
            page.goto(stack.link)
            start()
            declare(server.url, "large", "v2")
            write_cases(cli, 8, answer=lambda i: "edited" if i == 7 else f"W{i}")
            start()

            page.goto(f"{stack.url}/evaluations/")
            for id in (1, 2):
                page.get_by_label(f"Compare evaluation {id}").check()
            page.get_by_role("button", name="Compare").click()
            verdict = page.locator("#verdict")
            expect(verdict).to_have_text("A different experiment: cases, cases.c7, gauges.correct, model must match.")
            page.get_by_role("link", name="Compare the shared cases").click()
            page.get_by_role("button", name="Rescore both").click()
            expect(verdict).to_have_text("A different experiment: model must match.", timeout=60_000)
            expect(page.get_by_text("P(better)")).to_have_count(0)
            page.get_by_role("link", name="The model is the subject").click()
            expect(verdict).to_contain_text("Regression on correct")
            expect(page.get_by_role("link", name="7 cases")).to_be_visible()
            assert len(server.requests) == 16
