"""What the upload pages and the program form say while someone types."""

from playwright.sync_api import expect

from tests.support.stack import Stack
from tests.support.trials import TRIALS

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

        rereading_keeps_what_was_typed(cli, page, stack.url)

        page.goto(f"{stack.url}/new/program/")
        page.get_by_label("Prompt", exact=True).fill("Classify {ticket}")
        expect(page.locator("#slips")).to_contain_text("Write {{ input.ticket }}.")
        page.get_by_label("Prompt", exact=True).fill("Classify {{ input.ticket }}")
        expect(page.locator("#slips")).to_be_empty()


def rereading_keeps_what_was_typed(cli, page, url):
    def use(path):
        page.get_by_text("Use a field within").click()
        with page.expect_navigation():
            page.get_by_role("link", name=path).click()

    def preview_again(where):
        page.get_by_label("Only rows where").fill(where)
        with page.expect_navigation():
            page.get_by_role("button", name="Preview again").click()

    page.goto(f"{url}/new/dataset/")
    page.set_input_files("[type=file]", cli.write("trials.jsonl", TRIALS))
    page.get_by_label("Dataset name").fill("mine")
    page.locator("tr", has=page.get_by_label("Role of traj")).get_by_label("Program's name").fill("agent")
    use("info.steps")  # This empties `info`, so the fields after it move up.
    page.get_by_label("Role of info.steps").select_option("reference")
    page.get_by_text("How the file is read").click()
    preview_again("task_id=nobody")
    expect(page.locator("main")).to_contain_text("No row of trials.jsonl")
    preview_again("")
    expect(page.get_by_label("Role of info.steps")).to_have_value("reference")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("h1")).to_have_text("mine v1")
    expect(page.locator("body")).to_contain_text("Program agent is now at version 1")

    page.get_by_role("link", name="Add outputs").click()
    page.set_input_files("[type=file]", cli.write("other.jsonl", TRIALS))
    page.get_by_label("reward is an output").check()
    page.get_by_label("Program's name for reward").fill("rewards")
    page.get_by_label("repeats apart").select_option(label="traj")
    use("info.steps")
    expect(page.get_by_label("reward is an output")).to_be_checked()
    expect(page.get_by_label("Program's name for reward")).to_have_value("rewards")
    expect(page.get_by_label("repeats apart").locator(":checked")).to_have_text("traj")
