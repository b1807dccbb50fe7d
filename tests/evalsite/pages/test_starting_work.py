"""Every way of starting work: it happens once, and takes only a cap that is an amount."""

import re
import threading

import pytest
from django.test import Client

from runs.actions import pins, sync
from runs.models import Evaluation
from tests.support.evaluating import CORRECT, edit, evaluate, in_threads, queue, set_up
from tests.support.evaluation_pages import fetch, work_off
from tests.support.pages import send
from tests.support.services import until
from tests.support.stack import Stack

HTMX = {"HX-Request": "true"}
FRAGILE = "def run(text):\n    assert text != 'w0'\n    return text.upper()\n"


@pytest.fixture
def buttons(workspace):
    """The address and the values of each form that starts work."""
    set_up(workspace, program=FRAGILE)
    first, second, stopped = evaluate().pk, evaluate().pk, queue().pk
    Evaluation.objects.filter(pk=stopped).update(status="cancelled")
    (live,) = send({"input": {"text": "a"}, "output": "A"})
    pins.pin(live, "first")
    edit(workspace, "all.gauges", "judge via", "timeout 5 judge via")
    sync.sync()
    on_pins = {"program": "upper", "repeats": 1, "split": "upper"}
    return {
        "/new/evaluation/": {"program": "upper", "dataset": "cases", "gauges": "correct"},
        f"/evaluations/{first}/rescore/": {"gauges": "correct"},
        f"/evaluations/{stopped}/resume/": {},
        "/gauges/correct/score/": {},
        f"/runs/{live.pk}/suppose/": on_pins,
        "/gauges/correct/settle/": on_pins,
        f"/compare/rescore/?baseline={first}&candidate={second}": {},
        f"/evaluations/{second}/retry/": {},
    }


def work():
    return list(Evaluation.objects.order_by("id").values_list("id", "status", "revision"))


def test_a_form_that_is_sent_again_leads_to_the_work_that_it_started(client, buttons):
    for path, values in buttons.items():
        sent, before = values | {"csrfmiddlewaretoken": "one drawing"}, work()
        first = client.post(path, sent)
        assert first.status_code == 302 and work() != before, path
        started = work()
        assert (client.post(path, sent).url, work()) == (first.url, started), path
        work_off()
        finished = work()
        assert (client.post(path, sent, headers=HTMX)["HX-Redirect"], work()) == (first.url, finished), path
        assert "That form was sent before" in fetch(client, first.url)


def test_two_requests_at_once_make_one_rescore(client, workspace):
    set_up(workspace)
    path, together, led = f"/evaluations/{evaluate().pk}/rescore/", threading.Barrier(3), []

    def click():
        browser = Client()
        browser.cookies.update(client.cookies)
        together.wait()
        led.append(browser.post(path, {"gauges": "correct", "stamp": "same"}).url)

    in_threads(click, click, click)
    assert led == [f"/evaluations/{Evaluation.objects.exclude(rescore_of=None).get().pk}/"] * 3


def test_a_form_starts_more_once_it_is_drawn_anew_or_something_has_changed(client, workspace):
    set_up(workspace)

    def drawn():
        stamp = re.search(r'name="stamp" value="([^"]+)"', fetch(client, "/new/evaluation/"))[1]
        return {"program": "upper", "dataset": "cases", "gauges": "correct", "stamp": stamp}

    def start(values):
        return client.post("/new/evaluation/", values).url

    form = drawn()
    led = [start(form), start(drawn()), start(form | {"repeats": 2})]
    edit(workspace, "program.py", "upper", "lower")
    led.append(start(form))
    client.post(f"/evaluations/{work_off().pk}/delete/", {"confirmed": ""})
    led.append(start(form))
    assert len(set(led)) == 5


def test_a_refused_form_may_be_sent_again(client, workspace):
    set_up(workspace, program=FRAGILE)
    path = f"/evaluations/{(evaluation := queue()).pk}/retry/"
    assert "still at work" in client.post(path, headers=HTMX).text
    work_off()
    assert client.post(path).url == f"/evaluations/{evaluation.pk}/"
    assert work()[0][1] == "queued"


def test_starting_syncs_once(client, buttons, monkeypatch):
    loads, load = [], sync.load_config
    monkeypatch.setattr(sync, "load_config", lambda folder: loads.append(folder) or load(folder))
    for path, values in list(buttons.items())[:2]:
        loads.clear()
        assert (client.post(path, values).status_code, len(loads)) == (302, 1), path


@pytest.mark.parametrize("cap", ["-1", "nan", "inf"])
def test_a_cap_that_is_no_amount_is_refused_everywhere(client, command, buttons, cap):
    before, (first, second, stopped) = work(), (id for id, *_ in work())
    for path, values in buttons.items():
        answer = client.post(path, values | {"spend_cap": cap}, headers=HTMX)
        assert answer.status_code in (200, 400) and re.search("0 or more|is not a number", answer.text), path
    for path, values in list(buttons.items())[:2]:
        assert "Spend cap, in USD: " in fetch(client, path, **values, spend_cap=cap)

    asked, number = '"program": "upper", "dataset": "cases", ', {"nan": "NaN", "inf": "1e999"}.get(cap, cap)
    routes = {"evaluations": asked, "evaluations/plan": asked, "gauges/correct/score": ""}
    routes |= {f"evaluations/{first}/{action}": "" for action in ("rescore", "rescore/plan", "retry", "resume")}
    for route, keys in routes.items():
        answer = client.post(f"/api/v1/{route}", f'{{{keys}"spend_cap": {number}}}', "application/json")
        assert answer.status_code in (400, 422), route

    for arguments in (
        ["eval", "upper", "--dataset", "cases"],
        ["eval", "upper", "--dataset", "cases", "--against", first],
        ["rescore", first],
        ["retry", second],
        ["resume", stopped],
        ["resume", first],
        ["score", "correct"],
        ["suppose", "first", "--program", "upper"],
        ["settle", "correct", "--program", "upper"],
    ):
        assert "0 or more" in command(*arguments, f"--spend-cap={cap}", code=2).stderr, arguments
    assert work() == before


def test_in_a_browser_a_double_click_and_back_start_nothing_twice(cli, page):
    set_up(cli, cases=8, gauges=CORRECT)
    with Stack(cli) as stack:
        page.goto(stack.link)
        page.goto(f"{stack.url}/new/evaluation/")
        page.get_by_text("More settings").click()
        page.get_by_label("A random sample of N cases").fill("3")
        page.wait_for_url(re.compile("sample=3"))
        for _ in range(2):
            page.get_by_role("button", name="Start").click()
            page.wait_for_url("**/evaluations/1/")
            page.go_back()
        until(lambda: stack.api("evaluations/1")["status"] == "finished")
        page.goto(f"{stack.url}/evaluations/1/rescore/")
        page.get_by_role("button", name="Rescore").dblclick()
        page.wait_for_url("**/evaluations/2/")
        page.go_back()
        page.get_by_role("button", name="Rescore").click()
        page.get_by_text("That form was sent before").wait_for()
        assert cli.query("SELECT id, cases FROM runs_evaluation ORDER BY id") == [(1, 3), (2, 3)]
