"""What the upload pages and the program form say while someone types."""

from playwright.sync_api import expect

from tests.support.stack import Stack

CASES = "id,ticket,expected\n001,Nobody can sign in,high\n002,A typo in the footer,low\n003,Search is slow,low\n"


def test_the_notices_follow_what_is_typed(cli, page):
    for text in (CASES, CASES + "004,The shop is down,high\n"):
        cli("import", cli.write("tickets.csv", text), "--name", "tickets", code=0)
    with Stack(cli) as stack:
        page.goto(stack.link)
        page.goto(f"{stack.url}/new/dataset/")
        page.set_input_files("[type=file]", cli.write("tickets.csv", CASES))
        name, target = page.get_by_label("Dataset name"), page.locator("#target")
        expect(target).to_contain_text("tickets is at version 2")
        name.fill("others")
        expect(target).to_have_text("others will be a new dataset.")
        name.fill("tickets")
        expect(target).to_contain_text("tickets is at version 2")
        for _ in range(2):
            with page.expect_navigation():
                name.press("Enter")
            expect(page.locator("main")).to_contain_text("This file holds version 1 of tickets")
        page.get_by_role("link", name="Keep version 2").click()
        expect(page.locator("h1")).to_have_text("tickets v2")

        page.get_by_role("link", name="Add outputs").click()
        page.set_input_files("[type=file]", cli.write("new.csv", "id,small,large\n1,low,high\n2,low,low\n9,low,low\n"))
        match = page.locator("#match")
        expect(match).to_contain_text("Matched 2 of the 4 cases of tickets v2")
        page.get_by_label("small is an output").uncheck()
        page.get_by_label("Program's name for large").fill("big")
        expect(match).to_contain_text("Program big will be new")
        expect(match).not_to_contain_text("Program small")
        assert stack.api("programs")["total"] == 0
        page.get_by_role("button", name="Add outputs").click()
        page.get_by_role("link", name="Start an evaluation").click()
        expect(page.locator("#plan")).to_contain_text("big v1")

        page.goto(f"{stack.url}/new/program/")
        page.get_by_label("Prompt", exact=True).fill("Classify {ticket}")
        expect(page.locator("#slips")).to_contain_text("Write {{ input.ticket }}.")
        page.get_by_label("Prompt", exact=True).fill("Classify {{ input.ticket }}")
        expect(page.locator("#slips")).to_be_empty()
