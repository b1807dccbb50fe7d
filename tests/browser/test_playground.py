"""A failing case is mended in the playground, and confirmed on the cases that were not seen."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.model_server import Answer, ModelServer
from tests.support.playground import MENDED, set_up_shouting, shout
from tests.support.services import until
from tests.support.stack import Stack

PATIENCE = {"timeout": 60_000}


def test_a_failing_case_is_mended_and_confirmed(cli, page):
    with ModelServer(shout) as model:
        set_up_shouting(cli, model)
        with Stack(cli) as stack:
            stack.api("evaluations", {"program": "shout", "dataset": "cases"})
            until(lambda: stack.api("evaluations/1")["status"] == "finished")
            page.goto(stack.link)
            page.goto(f"{stack.url}/evaluations/1/")
            page.get_by_role("button", name="Playground").click()
            expect(page.locator("#tallies")).to_contain_text("2 of 6")
            page.get_by_label("Prompt").fill(MENDED)
            expect(page.locator("#kept")).to_have_text("Draft kept")
            page.reload()
            expect(page.get_by_label("Prompt")).to_have_value(MENDED)

            # Results arrive one by one, and a second key press calls nothing twice.
            model.requests.clear()
            model.reply = lambda request: Answer(shout(request), delay=0.1 * request.number)
            page.get_by_label("Prompt").press("Control+Enter")
            page.get_by_label("Prompt").press("Control+Enter")
            expect(page.locator("#tallies")).to_contain_text("6 of 6", **PATIENCE)
            expect(page.locator("#tallies")).to_contain_text("4 fixed")
            expect(page.locator(".tried .badge", has_text="changed")).to_have_count(4)
            expect(page.get_by_label("Prompt")).to_be_focused()
            assert len(model.requests) == 6
            model.reply = shout
            assert not [each["id"] for each in Axe().run(page).response["violations"]]

            # What another tab sets reaches the fields that Run sends.
            stack.api("playgrounds/1/terms", {"spend_cap": 0.5, "paid": ["tone"]})
            expect(page.locator("#cap")).to_have_value("0.5", **PATIENCE)
            expect(page.locator("[name=paid]")).to_be_checked()
            page.locator("[name=paid]").uncheck()

            page.get_by_role("button", name="A failing case").click()
            expect(page.locator(".tried > li")).to_have_count(7)
            page.get_by_role("button", name="Remove").first.click()
            expect(page.locator(".tried > li")).to_have_count(6)
            page.get_by_role("button", name="Save and confirm").click()
            page.get_by_label("Repeats").fill("2")
            expect(page.locator("#cost")).to_contain_text("Calls120")
            page.get_by_role("button", name="Save and evaluate").click()
            expect(page.locator("#verdict")).to_have_text("Improvement on correct.", **PATIENCE)
            expect(page.locator("#unseen h2")).to_have_text("23 unseen cases")
            expect(page.locator("#seen h2")).to_have_text("7 cases that it was tuned on")
