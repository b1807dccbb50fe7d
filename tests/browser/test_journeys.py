"""Whole jobs, done in a real browser against real workers. They share a server, and each has its own names."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.stack import Stack

TICKETS = """id,ticket,expected_priority,predicted_priority,category
T-1,Nobody can sign in,high,high,login
T-2,The password mail is late,medium,Medium,login
T-3,A typo in the footer,low,medium,website
T-4,The logo is blurred,low,high,website
T-5,A dead link,low,low,website
"""
SUMS = """id,question,answer,prediction,size
S-1,1 + 1,2,2,small
S-2,2 + 3,5,5,small
S-3,400 + 600,1000,900,large
S-4,700 + 800,1500,1500,large
"""
PROGRAMS = """
[programs.quiet]
python = "voices:quiet"
model = "none"
[programs.loud]
python = "voices:loud"
model = "none"
[metrics.exact.v1]
reference = "reference.answer"
weights = { exact_match = 1 }
pass_at = 1
"""


@pytest.fixture(scope="module")
def site(new_cli):
    with Stack(new_cli()) as running:
        yield running


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def upload(page, site, name, content):
    """Ends on the gauge form, by the button that the dataset's page offers."""
    page.goto(site.link, wait_until="networkidle")
    page.goto(f"{site.url}/new/dataset/")
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": content.encode()})
    button(page, "Import").click()
    page.get_by_role("link", name="Declare a gauge").click()


def evaluate(page, group):
    page.get_by_role("link", name="Start an evaluation").click()
    button(page, "Start").click()
    expect(page.locator("h1")).to_contain_text("finished")
    page.get_by_label("Group by").select_option(group)
    return page.locator("table.groups > tbody > tr")


def archive(page, site, gauge):
    """A gauge is for every program, so it would judge the next test's too."""
    page.goto(f"{site.url}/gauges/{gauge}/")
    page.get_by_label("More actions").click()
    button(page, "Archive").click()
    button(page, "Confirm").click()
    expect(page.locator("main")).to_contain_text("is archived")


def test_a_csv_is_graded_with_no_script_and_no_configuration(page, site):
    (site.cli.path / "evalsite.toml").unlink(missing_ok=True)
    upload(page, site, "tickets.csv", TICKETS)
    page.get_by_label("Name", exact=True).fill("priority_right")
    expect(page.get_by_label("Reference field")).to_have_value("reference.expected_priority")
    expect(page.locator("#preview")).to_contain_text("gauge priority_right {")
    button(page, "Try it").click()
    expect(page.locator("#trial")).to_contain_text("on case T-1")
    button(page, "Declare gauge").click()
    expect(evaluate(page, "meta.category")).to_contain_text([re.compile("website.*1 of 3", re.DOTALL), "2 of 2"])
    archive(page, site, "priority_right")


def test_a_typed_script_judges_an_uploaded_file(page, site):
    site.cli.write("evalsite.toml", "")
    upload(page, site, "sums.csv", SUMS)
    page.get_by_label("Name", exact=True).fill("sum_right")
    page.get_by_label("My own script decides").check()
    line = 'exec_allow = ["python3 ./judge_sum_right.py"]'
    expect(page.locator("#preview")).to_contain_text(line)
    site.cli.write("evalsite.toml", line)
    button(page, "Try it").click()
    expect(page.locator("#trial")).to_contain_text("expected '2', got '2'")
    button(page, "Declare gauge").click()
    expect(evaluate(page, "meta.size")).to_contain_text([re.compile("large.*1 of 2", re.DOTALL), "2 of 2"])
    page.get_by_role("link", name="large", exact=True).click()
    page.get_by_role("link", name="S-3").click()
    expect(page.locator("#table")).to_contain_text("expected '1000', got '900'")

    # Until a new choice is drawn, the table's links still lead to the old one.
    held = []
    page.route(re.compile("group=-"), lambda request: held.append(request))
    page.get_by_label("Group by").select_option("-")
    page.get_by_role("link", name="large", exact=True).press("Enter")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.locator("#table")).not_to_have_attribute("aria-busy", "true")
    assert "group=-" in page.url
    archive(page, site, "sum_right")


def test_a_live_run_is_pinned_supposed_compared_and_labelled(page, site):
    site.cli.write("voices.py", "def quiet(text):\n    return text\n\ndef loud(text):\n    return text.upper()\n")
    site.cli.write("evalsite.toml", PROGRAMS)
    site.cli.write("shout.gauges", "gauge shouted { judge via metric exact@v1 for quiet, loud }")
    site.cli("sync", code=0)
    page.goto(site.link, wait_until="networkidle")
    page.goto(f"{site.url}/programs/quiet/")
    page.locator("[name=input]").fill('{"text": "hey"}')
    page.get_by_text("Reference and scenario").click()
    page.locator("[name=reference]").fill('{"answer": "HEY"}')
    button(page, "Run v1").click()
    page.get_by_label("Name of the pin").fill("greeting")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("pinned")
    live_run = page.url
    for program in ("quiet", "loud"):
        page.goto(live_run)
        page.get_by_label("Program", exact=True).select_option(program)
        button(page, "Suppose").click()
        expect(page.locator("h1")).to_contain_text("finished")
        expect(page.get_by_text("The pinned live run against the new one")).to_be_visible()

    page.goto(f"{site.url}/evaluations/")
    for newest in range(2):
        page.locator("[data-tick]").nth(newest).check()
    button(page, "Compare").click()
    expect(page.locator("#verdict")).to_contain_text(re.compile("undecided", re.IGNORECASE))

    page.goto(f"{site.url}/review/?program=quiet&with=shouted")
    expect(page.locator("main")).not_to_contain_text('got "hey"')
    for keys in (["n", *"flat", "Enter", "f"], ["p"], ["b"]):
        with page.expect_navigation():
            for key in keys:
                page.keyboard.press(key)
    expect(page.locator("#running")).to_contain_text("1 of 2")
    page.keyboard.press("f")
    expect(page.locator("#running")).to_contain_text("2 of 2")
    assert site.cli.query(
        "SELECT attempt, score, reason FROM runs_observation WHERE gauge_version_id IN "
        "(SELECT id FROM gauges_gaugeversion WHERE kind = 'review') ORDER BY id"
    ) == [(1, 0, "flat"), (1, 1, ""), (2, 0, "")]
