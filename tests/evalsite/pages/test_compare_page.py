import re

from playwright.sync_api import expect

from runs.actions.evaluations import rescore, set_baseline
from runs.work.foreground import attend
from tests.support.evaluating import CORRECT, DATASET, EXACT, evaluate, provider, set_up, write_cases
from tests.support.evaluation_pages import fetch, rows, words
from tests.support.model_server import Answer, ModelServer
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
    assert "<mark> &lt;u&gt;oops</mark>" in html and "<ins>" not in html and "<del>" not in html
    assert [row.split()[0] for row in rows(html, "group")] == ["late", "007"]
    assert "Not compared: std." in words(html)
    assert "pass to fail text:" not in words(compared(client, old, new, **{"in": 0}))
    report = client.get("/compare/export/", {"baseline": old.pk, "candidate": new.pk})
    assert b"Undecided" in b"".join(report.streaming_content)


def test_a_small_gain_on_one_repeat_of_a_model_comes_with_the_command_that_settles_it(client, workspace):
    with ModelServer(lambda request: request.text.upper()) as server:
        ask = '[programs.ask]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
        set_up(workspace, toml=RECORDED + ask + provider(server.url))
        write_cases(workspace, 120, old=lambda i: f"W{i}" if i >= 6 else "wrong")
        old, new = evaluate("old"), evaluate("ask")

    text = words(compared(client, old, new))
    assert "Gain withheld on correct." in text and "correct gain withheld" in text
    assert "evalsite eval ask --dataset cases --gauge correct --repeats 3" in text
    assert "Regression on correct" in words(compared(client, new, old))


def test_of_two_ticked_evaluations_the_one_with_the_older_runs_is_the_baseline(client, workspace):
    set_up(workspace, toml=RECORDED)
    write_cases(workspace, 2, old=str, new=str)
    old, new = evaluate("old"), evaluate("new")
    set_baseline(new)
    for older in (old, attend(rescore(old, attended=True))):
        for ticked in ([older.pk, new.pk], [new.pk, older.pk]):
            assert (
                client.get("/compare/", {"ticked": ticked}).url == f"/compare/?baseline={older.pk}&candidate={new.pk}"
            )
    assert "not compared on nosuch" in client.get(f"/compare/?baseline={old.pk}&candidate={new.pk}&gauge=nosuch").text


def test_the_ledger_stays_out_of_the_headline_and_below_quality_and_figures_read_alike(command, client, workspace):
    def replayed(right, tokens):
        usage = {"input_tokens": tokens, "output_tokens": 0}
        return lambda i: {"output": f"W{i}" if i < right else "no", "usage": usage, "model": "mock/small"}

    set_up(workspace, toml=RECORDED + provider("http://127.0.0.1:9/v1", price="{ input = 0.1, output = 0.0 }"))
    write_cases(workspace, 80, old=replayed(58, 120), new=replayed(59, 360))
    old, new = evaluate("old"), evaluate("new")
    html, printed = compared(client, old, new), command("compare", old.pk, new.pk).stdout

    assert re.search(r'id="verdict"[^>]*>([^<]*)', html)[1] == "Undecided: no change stands out from the noise."
    quality, *ledger = rows(html, "gauge")
    assert quality.startswith("correct undecided 0.73 0.74 ")
    assert "std.spend USD per 1,000 runs, lower is better regression 0.012 0.036 +0.024" in " ".join(ledger)
    assert re.search(r"correct +undecided +0.73 +0.74 ", printed)
    assert re.search(r"std.spend, USD per 1,000 runs +regression +0.012 +0.036", printed)
    assert "0.0000" not in words(html) + printed

    shown = command("show", old.pk).stdout
    report = words(command("export", old.pk, "--format", "html").stdout)
    page = words(fetch(client, f"/evaluations/{old.pk}/"))
    for text in (shown, report, page, words(fetch(client, "/evaluations/"))):
        assert "0.73" in text and not re.search(r"\b0\.72", text)
    for text in (shown, report):
        assert "0.012 USD per 1,000 runs" in text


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
            expect(page.get_by_role("main").get_by_text("P(better)")).to_have_count(0)
            page.get_by_role("link", name="The model is the subject").click()
            expect(verdict).to_contain_text("Regression on correct")
            expect(page.get_by_role("link", name="7 cases")).to_be_visible()
            assert len(server.requests) == 16


def test_errors_are_retried_from_the_page_which_fits_1280_px_and_colours_no_answer_wrongly(cli, page):
    def reply(refused=(), wrong=()):
        def answer(request):
            n = int(request.text[1:])
            return Answer("refused", status=400) if n in refused else "other" if n in wrong else f"W{n}"

        return answer

    gauge = "the_answer_is_the_one_that_support_would_give"
    with ModelServer(reply(refused=range(0, 40, 4))) as server:
        ask = '[programs.ask]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
        set_up(cli, toml=ask + provider(server.url, price="{ input = 0.1, output = 0.0 }"))
        cli.write("all.gauges", f"gauge {gauge} {{ judge via metric exact@v1 }}")
        write_cases(cli, 40, topic=lambda i: f"a topic whose name goes on for rather a long while {i % 3}")
        cli("eval", "ask", "--dataset", "cases", code=0)
        server.reply = reply(wrong=[1])
        cli("eval", "ask", "--dataset", "cases", code=0)
        with Stack(cli) as stack:
            page.set_viewport_size({"width": 1280, "height": 800})
            page.goto(stack.link)
            page.goto(f"{stack.url}/compare/?baseline=1&candidate=2&group=meta.topic")
            expect(page.locator("#verdict")).to_contain_text("with 10 program errors in the baseline")
            overflows = page.locator(".scroll").evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")
            assert overflows == [0, 0, 0]

            marks = page.locator("#cases tbody tr", has_text="pass to fail").locator("mark")
            expect(marks).to_have_text(["W1", "other"])
            right, wrong = marks.evaluate_all(
                "all => all.map(getComputedStyle).map(s => [s.color, s.backgroundColor, s.textDecorationLine])"
            )
            assert right == wrong and "line-through" not in right

            page.get_by_role("link", name="See the cases with errors").click()
            expect(page.locator("#cases tbody tr")).to_have_count(10)
            before = len(server.requests)
            page.get_by_role("button", name="Retry the baseline's errors").click()
            expect(page.locator("#verdict")).to_contain_text("Undecided: no change", timeout=60_000)
            assert len(server.requests) - before == 10

            page.goto(f"{stack.url}/gauges/")
            assert page.locator(".scroll").evaluate("e => e.scrollWidth - e.clientWidth") == 0
