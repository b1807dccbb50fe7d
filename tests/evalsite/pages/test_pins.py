import json
import re

import pytest
from playwright.sync_api import expect

from runs.actions.pins import pin, suppose
from runs.actions.sync import require_sync
from runs.models import Evaluation, Pin
from runs.results.paths import unseen_paths
from runs.work.foreground import attend
from tests.support.evaluating import evaluate, set_up
from tests.support.pages import HOSTILE, send, words
from tests.support.stack import Stack

OTHERS = '[programs.next]\npython = "program:run"\n[programs.editor]\npython = "program:run"\n'


@pytest.fixture
def missed(workspace):
    """A live run of `upper` with a wrong answer."""
    set_up(workspace, toml=OTHERS)
    require_sync()
    return send({"input": {"text": "a"}, "output": "stale answer", "reference": {"answer": "A"}})[0]


def api(client, method, path, body=None, status=200):
    answer = client.generic(method, f"/api/v1/{path}", json.dumps(body) if body is not None else "", "application/json")
    assert answer.status_code == status, answer.content
    return answer.json()


def cases(client):
    return {
        case["id"]: (case["input"], case["reference"]) for case in api(client, "GET", "datasets/pinned/cases")["items"]
    }


def test_a_pin_is_corrected_and_removed_and_its_evaluations_stay_whole(client, missed):
    pin(missed, "first")
    supposed = attend(suppose("first", program="upper", attended=True))

    def then():
        change = api(client, "GET", f"evaluations/{supposed.pk}/against-pins")["correct"]
        (pair,) = api(client, "GET", f"evaluations/{supposed.pk}/pins")["items"]
        return (
            change["baseline_mean"],
            change["candidate_mean"],
            pair["old"]["run"],
            pair["old"]["output"],
            pair["new"]["output"],
        )

    assert then() == (0, 1, missed.pk, "stale answer", "A")
    api(client, "PATCH", "pins/first", {"name": "a/b", "input": {"text": "b"}})
    assert cases(client) == {"a/b": ({"text": "b"}, {"answer": "A"})}
    api(client, "PATCH", "pins/a/b", {"reference": None})
    assert cases(client) == {"a/b": ({"text": "b"}, {})}
    assert api(client, "PATCH", "pins/a/b", {"input": None}, 422)["field"] == "input"
    assert api(client, "GET", f"runs/{missed.pk}")["input"] == {"text": "a"}
    api(client, "DELETE", "pins/a/b")
    api(client, "DELETE", "pins/a/b", status=404)
    assert cases(client) == {} and api(client, "GET", "pins")["total"] == 0
    for path in (
        "/",
        "/datasets/",
        "/datasets/pinned/",
        "/runs/pins/",
        "/new/evaluation/",
        f"/evaluations/{supposed.pk}/",
    ):
        assert client.get(path).status_code == 200
    # Another run under the same name and with the same case is not the one that was supposed on.
    pin(send({"input": {"text": "a"}, "output": "A", "reference": {"answer": "A"}})[0], "first")
    assert then() == (0, 1, missed.pk, "stale answer", "A")
    assert api(client, "POST", "pins", {"run": missed.pk, "name": "again"}, 201)["name"] == "again"
    assert "is taken" in api(client, "PATCH", "pins/again", {"name": "first"}, 422)["error"]


def test_a_score_against_another_reference_is_not_the_old_score(command, missed):
    command("pin", missed.pk, "--as", "first")
    command("repin", "first", "--reference", '{"answer": "stale answer"}')
    assert command.json("pins")[0]["corrected"] == ["reference"]
    assert command.json("suppose", "first", "--program", "upper")["gauges"]["correct"]["pairs"] == 0
    printed = command("suppose", "first", "--program", "upper").stdout
    assert f"Old output, run {missed.pk}: stale answer" in printed and "did not have this pin's reference" in printed
    command("repin", "first", "--reference", '{"answer": "A"}')
    assert command.json("suppose", "first", "--program", "upper")["gauges"]["correct"]["delta"] == 1
    assert "not JSON" in command("repin", "first", "--input", "text", code=2).stderr
    command("unpin", "first")
    assert command.json("pins") == []
    assert "no case" in command("eval", "upper", "--dataset", "pinned", code=2).stderr.lower()


def test_a_text_is_pinned_given_a_reference_and_read_everywhere(command, client, missed):
    (run,) = send({"input": "plain words", "output": "?"})
    command("pin", run.pk, "--as", "text", "--reference", '{"answer": "PLAIN WORDS"}')
    supposed = command.json("suppose", "text", "--program", "upper")
    assert supposed["pin"]["new"]["output"] == "PLAIN WORDS"
    id = supposed["id"]
    assert command.json("show", id)["gauges"]["correct"]["passes"] == 1
    assert cases(client) == {"text": ("plain words", {"answer": "PLAIN WORDS"})}
    pages = ["/runs/pins/", "/datasets/pinned/?case=text", "/datasets/pinned/export/?format=csv", f"/evaluations/{id}/"]
    for path in [*pages, *(f"/evaluations/{id}/export/?format={kind}" for kind in ("html", "csv", "bundle"))]:
        assert b"plain words" in client.get(path).getvalue(), path
    again = command.json("suppose", "text", "--program", "next")["id"]
    command("export", id, "--format", "bundle", "--output", "text.bundle")
    command("delete", id, "--yes")
    command("compare", "text.bundle", again)


@pytest.mark.parametrize("given", ["42", "[a] b", " padded\r\n", HOSTILE, {"text": HOSTILE}, ["a"], False])
def test_saving_the_form_untouched_changes_nothing(client, given):
    (run,) = send({"input": given, "reference": given})
    pin(run, "first")
    path = f"/runs/{run.pk}/pin/edit/"
    assert client.post(path, client.get(path).context["form"].initial).status_code == 302
    assert Pin.with_retired.get().corrections == {}
    assert "<script>alert" not in client.get(path).text + client.get("/runs/pins/").text


def test_a_stale_tab_changes_only_what_was_typed_in_it(client, missed):
    pin(missed, "first")
    path = f"/runs/{missed.pk}/pin/edit/"
    page = client.get(path)
    assert 'name="initial-reference"' in page.text
    shown = page.context["form"].initial
    stale = shown | {f"initial-{name}": value for name, value in shown.items()}
    client.post(path, stale | {"reference": '{"answer": "B"}'})
    client.post(path, stale | {"name": "second"})
    assert cases(client) == {"second": ({"text": "a"}, {"answer": "B"})}
    assert [client.post(f"/runs/{missed.pk}/unpin/").status_code for _ in range(2)] == [302, 302]


def test_a_pin_with_a_plain_reference_does_not_vouch_for_every_path_into_references(missed):
    pin(send({"input": "a", "reference": "plain"})[0], "plain")
    assert [each.closest for each in unseen_paths(["reference.answer", "reference.anwser"])] == ["reference.answer"]


def test_settle_takes_the_pins_of_one_program(command, client, missed):
    def settled(program, *flags):
        found = command.json("settle", "correct", "--program", program, *flags)
        return found["split"], found["cases"]

    pin(missed, "first")
    for number, run in enumerate(send(*[{"input": {"text": "b"}, "reference": {"answer": "B"}}] * 2, program="sorter")):
        pin(run, f"sorted {number}")
    assert settled("upper") == ("upper", 1)
    assert settled("upper", "--split", "sorter") == ("sorter", 2)
    evaluate(), evaluate("next")
    assert settled("next") == ("upper", 1)
    before = Evaluation.objects.count()
    refusal = command("settle", "correct", "--program", "editor", code=2).stderr
    assert "No run of editor is pinned: sorter has 2 pins, upper has 1 pin." in " ".join(refusal.split())
    assert api(client, "POST", "settle", {"gauge": "correct", "program": "editor"}, 422)["field"] == "split"
    form = {"program": "editor", "repeats": 1, "split": ""}
    assert "upper has 1 pin" in words(client.post("/gauges/correct/settle/", form))
    assert Evaluation.objects.count() == before
    assert '<option value="sorter">sorter (2)' in client.get("/gauges/correct/").text
    client.post("/gauges/correct/settle/", form | {"split": "sorter"})
    assert Evaluation.objects.latest("id").cases == 2


def test_a_text_is_pinned_corrected_supposed_and_removed(cli, page):
    set_up(cli)
    cli.write("live.jsonl", '{"program": "upper", "input": "helo", "output": "stale answer"}\n')
    cli("ingest", "live.jsonl")
    with Stack(cli) as stack:
        page.goto(stack.link)
        page.goto(f"{stack.url}/runs/1/")
        page.get_by_role("button", name="Pin").click()
        page.get_by_role("link", name="give it one").click()
        page.get_by_label("Name").fill("greeting")
        page.get_by_label("Input").fill("hello")
        page.get_by_label("Reference").fill('{"answer": "HELLO"')
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("This is not valid JSON")).to_be_visible()
        page.get_by_label("Reference").fill('{"answer": "HELLO"}')
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Suppose").click()
        shown = page.locator("#on-pins")
        expect(shown).to_contain_text("stale answer", timeout=30_000)
        expect(shown).to_contain_text("HELLO")
        expect(shown).not_to_contain_text("Verdict")
        shown.get_by_role("link", name="run 1").click()
        page.get_by_role("button", name="Remove").click()
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_label("Name of the pin")).to_be_visible()


@pytest.mark.parametrize(("reference", "shown"), [(0, "0"), (False, "false")])
def test_a_reference_of_zero_or_false_is_shown_like_any_other(client, missed, reference, shown):
    pin(missed, "first")
    api(client, "PATCH", "pins/first", {"reference": reference})
    old, new = (attend(suppose("first", program=name, attended=True)) for name in ("upper", "next"))
    page = f"/evaluations/{new.pk}/"
    opened = re.search(r'href="(\?case=\d+)"', client.get(page).text)[1]
    report = b"".join(client.get(f"{page}export/", {"format": "html"}).streaming_content).decode()
    playground = client.post("/playground/", {"evaluation": new.pk}, follow=True)

    assert f"Reference {shown} " in words(client.get(page + opened))
    assert f"Reference {shown} " in words(client.get("/compare/", {"baseline": old.pk, "candidate": new.pk}))
    assert f"Reference {shown} " in words(playground)
    assert re.search(rf"<h3>Reference</h3><[^>]+>{shown}<", report)
