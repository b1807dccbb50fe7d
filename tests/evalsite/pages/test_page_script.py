"""What app.js does, in a real browser against real workers."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.evaluating import CORRECT, provider, set_up
from tests.support.model_server import ModelServer
from tests.support.stack import Stack


def serious(page):
    return [
        found["id"] for found in Axe().run(page).response["violations"] if found["impact"] in ("serious", "critical")
    ]


def test_runs_arrive_and_are_filtered_ticked_labelled_and_pinned(cli, page):
    with ModelServer({"ok": True}) as server:
        paid = 'gauge tone { judge via prompt "Kind? {{ output }}" model "mock/small" }\n'
        set_up(cli, toml=provider(server.url), gauges=CORRECT + paid)
    with Stack(cli) as stack:
        page.goto(stack.link.replace("/?", "/runs/?"))
        stack.api("runs", [{"program": "upper", "input": {"text": text}, "output": text} for text in ("ant", "bee")])
        rows = page.locator("#runs tbody tr")
        expect(rows).to_have_count(2, timeout=15_000)

        page.keyboard.press("/")
        page.keyboard.type("bee")
        expect(rows).to_have_count(1)
        expect(page).to_have_url(f"{stack.url}/runs/?q=bee")
        page.go_back()
        expect(rows).to_have_count(2)

        page.get_by_label("Tick run 1").check()
        page.get_by_text("Send 1 ticked to a gauge").click()
        page.get_by_role("button", name="correct").click()
        expect(page).to_have_url(f"{stack.url}/gauges/correct/score/?run=1")

        page.goto(f"{stack.url}/gauges/tone/score/?sample=1")
        page.get_by_label("Spend cap").fill("0.5")
        page.get_by_label("Live runs to draw").fill("2")
        expect(page.get_by_role("button", name="Score 2 runs")).to_be_visible()
        expect(page.get_by_label("Spend cap")).to_have_value("0.5")

        page.goto(f"{stack.url}/runs/2/")
        page.keyboard.press("j")
        page.wait_for_url(f"{stack.url}/runs/1/")
        page.keyboard.press("f")
        expect(page.get_by_role("button", name="Fail")).to_have_attribute("aria-pressed", "true")
        page.get_by_label("Switch between light and dark").click()
        page.get_by_label("Name of the pin").fill(" ")
        page.get_by_role("button", name="Pin").click()
        expect(page.locator("#toasts")).to_contain_text("A pin's name is 1 to 100")
        assert page.problems and all("400" in problem for problem in page.problems)
        page.problems.clear()
        page.get_by_label("Name of the pin").fill("first")
        page.get_by_role("button", name="Pin").click()
        expect(page.get_by_role("button", name="Suppose")).to_be_visible()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        assert serious(page) == []

        page.goto(f"{stack.url}/datasets/pinned/")
        page.get_by_role("button", name="Archive").click()
        page.get_by_role("button", name="Go back").click()
        assert cli.query("SELECT name FROM runs_dataset WHERE archived") == []
        page.get_by_role("button", name="Archive").click()
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_text("Dataset pinned is archived")).to_be_visible()
