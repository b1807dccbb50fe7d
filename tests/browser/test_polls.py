"""A click and a poll that are under way together, answered in either order."""

import pytest
from playwright.sync_api import expect

from tests.support.stack import Stack

WAITS = """
import pathlib, time
def run(gate):
    while not pathlib.Path(gate).exists():
        time.sleep(0.02)
    return "done"
"""
NOTE_ANSWERS = """
window.answered = [];
document.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  xhr.addEventListener("loadend", () => answered.push(xhr.responseURL));
});
"""


@pytest.fixture(scope="module")
def site(new_cli):
    cli = new_cli()
    cli.write("evalsite.toml", '[programs.waits]\npython = "waits:run"\n')
    cli.write("waits.py", WAITS)
    with Stack(cli) as running:
        yield running


@pytest.mark.parametrize("first", ["poll", "click"])
def test_a_filter_that_is_clicked_while_an_evaluation_ends_is_drawn(page, site, tmp_path, first):
    gate, held = tmp_path / "gate", {}
    site.api("datasets", {"name": first, "cases": [{"input": {"gate": str(gate)}}]})
    id = site.api("evaluations", {"program": "waits", "dataset": first})["id"]

    def hold(route):
        headers = route.request.headers
        if "hx-request" in headers:
            held["poll" if "x-seen" in headers else "click"] = route
        else:
            route.continue_()

    def wait_until(condition):
        while not condition():
            page.wait_for_timeout(20)

    page.goto(site.link)
    page.add_init_script(NOTE_ANSWERS)
    page.route(f"**/evaluations/{id}/*", hold)
    page.goto(f"{site.url}/evaluations/{id}/")
    wait_until(lambda: "poll" in held)
    page.locator("#show-is-errors").click()
    wait_until(lambda: "click" in held)
    gate.touch()
    wait_until(lambda: site.api(f"evaluations/{id}")["status"] == "finished")
    for name in sorted(held, key=lambda name: name != first):
        held[name].continue_()
        wait_until(lambda name=name: held[name].request.url in page.evaluate("answered"))

    expect(page.locator("#show-is-errors")).to_have_attribute("aria-current", "true")
    expect(page.locator("#heading")).to_contain_text("finished")
    assert page.problems == []
