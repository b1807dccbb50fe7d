"""Banking77 in the browser alone: from its upload to a confusion matrix and a comparison."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.needs import public_data
from tests.support.stack import Stack

PROGRAMS = ("naive_bayes", "logistic")


def test_from_an_upload_to_a_matrix_and_a_comparison(cli, page):
    file = public_data() / "banking77" / "test-with-predictions.csv"
    with Stack(cli) as stack:
        page.goto(stack.link)
        page.goto(f"{stack.url}/new/dataset/")
        page.set_input_files("[type=file]", file)
        for column, role in {"text": "input", "category": "reference", **dict.fromkeys(PROGRAMS, "output")}.items():
            row = page.locator("table.roles tr", has=page.get_by_role("rowheader", name=column, exact=True))
            row.locator("select").select_option(role)
        page.get_by_role("button", name="Import", exact=True).click()
        page.get_by_role("link", name="Declare a gauge").click()
        expect(page.locator("[name=check]")).to_have_value("label_full_stop")
        page.get_by_label("Name", exact=True).fill("intent")
        page.get_by_label("Bar", exact=True).select_option("macro_f1")
        page.locator("[name=threshold]").fill("0.85")
        expect(page.locator("#preview")).to_contain_text("expect macro_f1 at least 0.85")
        page.get_by_role("button", name="Declare gauge").click()
        page.get_by_role("link", name="Start an evaluation").wait_for()
        for program, figure in zip(PROGRAMS, ("0.77", "0.88"), strict=True):
            page.goto(f"{stack.url}/new/evaluation/?program={program}")
            page.get_by_role("button", name="Start", exact=True).click()
            expect(page.locator("h1")).to_contain_text("finished", timeout=60_000)
            expect(page.locator("#classes h2")).to_contain_text(re.compile(f"macro-F1 {figure}.* over 77 classes"))
        page.get_by_role("link", name="Each class").click()
        expect(page.locator(".per-class tr", has_text="card_arrival")).to_contain_text("0.840.900.8740")

        page.goto(f"{stack.url}/evaluations/1/")
        expect(page.locator(".confusions li").first).to_have_text("18 card_swallowed as declined_cash_withdrawal")
        assert not [each["id"] for each in Axe().run(page, "#classes").response["violations"]]
        page.get_by_role("link", name="Matrix").click()
        # A search by role takes seconds among the matrix's 5,929 cells.
        page.locator(".matrix tbody th a", has_text="card_swallowed").focus()
        for _ in range(20):
            page.keyboard.press("ArrowRight")
            if "as declined_cash_withdrawal" in page.locator(":focus").get_attribute("title"):
                break
        expect(page.locator(".matrix a:not([tabindex='-1'])")).to_have_text("18")
        page.keyboard.press("Enter")
        expect(page.locator("#class-cases tbody tr")).to_have_count(18)
        page.set_viewport_size({"width": 400, "height": 800})
        page.reload()
        expect(page.locator("#class-cases tbody tr")).to_have_count(18)
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        page.get_by_title("card_arrival as card_arrival: 35 of 40").click()
        page.locator("#runs-next").click()
        expect(page.locator("#class-cases tbody tr")).to_have_count(15)

        page.goto(f"{stack.url}/compare/?baseline=1&candidate=2")
        expect(page.locator(".class-change h2")).to_contain_text(
            re.compile(r"from 0\.77\d? to 0\.8\d+, a change of \+0\.10")
        )
        expect(page.locator("main")).to_contain_text("58 cases went from pass to fail")
