"""The gauge form, the metric form and the words that explain themselves, by mouse and keyboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.stack import Stack

LABELS = {"name": "labels.csv", "mimeType": "text/csv", "buffer": b"id,ok\nS-1,yes\n"}


@pytest.fixture(scope="module")
def site(new_cli):
    cli = new_cli()
    cli.write("evalsite.toml", 'exec_allow = ["python3 *"]')
    with Stack(cli) as running:
        question = {"id": "Q-1", "input": {"n": 1}, "reference": {"answer": "Oslo", "doc_ids": ["a"]}}
        running.api("datasets", {"name": "questions", "cases": [question]})
        for name, id, field in (("sums", "S-1", "sum"), ("tickets", "T-1", "priority")):
            running.api("datasets", {"name": name, "cases": [{"id": id, "input": {"n": 1}, "reference": {field: "2"}}]})
        yield running


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def visit(page, site, path):
    page.goto(site.link, wait_until="networkidle")
    page.goto(site.url + path, wait_until="networkidle")


def test_the_gauge_form_follows_its_judge_and_keeps_all_between_fields_and_text(page, site):
    visit(page, site, "/new/gauge/")
    name, sums, tickets = (page.get_by_label(label, exact=True) for label in ("Name", "sums", "tickets"))
    text = page.get_by_label("Gauge text")
    expect(tickets).to_be_checked()
    name.fill("marked")
    check, reference = page.get_by_label("The output", exact=True), page.get_by_label("Reference field")
    check.select_option("contains")
    reference.fill("reference.mine")
    page.get_by_label("The answer matches a reference").focus()
    for key, chosen in (
        ("ArrowDown", "label_full_stop"),
        ("ArrowDown", "number"),
        ("ArrowUp", "label_full_stop"),
        ("ArrowUp", "contains"),
    ):
        page.keyboard.press(key)
        expect(check).to_have_value(chosen)
    expect(check.locator("option:enabled")).to_have_count(3)
    expect(reference).to_have_value("reference.mine")
    reference.fill("reference.priority")

    page.get_by_label("I have labels in a file").check()
    page.get_by_label("Upload labels").set_input_files(LABELS)
    expect(sums).to_be_checked()
    expect(tickets).not_to_be_checked()
    page.get_by_role("link", name="Paste text").click()
    expect(text).to_have_value('gauge marked {\n  judge via labels "labels.csv"\n  datasets sums\n}\n')
    expect(page).to_have_url(f"{site.url}/new/gauge/?as=text")
    text.fill(text.input_value().replace("}", "expect mean at least 0.5 }"))
    page.get_by_role("link", name="Fields", exact=True).click()
    expect(page.locator("[name=threshold]")).to_have_value("0.5")
    tickets.check()
    expect(page.locator("#preview")).to_contain_text("match no case's id in tickets")
    button(page, "Declare gauge").click()
    expect(page.locator("main")).to_contain_text("Gauge marked is declared")
    stored = site.api("gauges/marked")["current"]["text"]
    assert "expect mean at least 0.5" in stored and "datasets sums, tickets" in stored


def test_a_typed_field_stays_though_another_goal_would_propose_it(page, site):
    visit(page, site, "/new/gauge/?dataset=questions")
    reference = page.get_by_label("Reference field")
    match, retrieval = (page.get_by_label(goal) for goal in ("matches a reference", "found the right documents"))
    retrieval.check()
    expect(reference).to_have_value("reference.doc_ids")
    reference.fill("reference.answer")
    match.check()
    retrieval.check()
    expect(reference).to_have_value("reference.answer")


def test_a_script_takes_the_dataset_that_it_was_tried_on_and_a_stale_tab_keeps_off_it(page, site):
    visit(page, site, "/new/gauge/")
    page.get_by_label("Name", exact=True).fill("typed")
    page.get_by_label("My own script decides").check()
    expect(page.get_by_label("tickets", exact=True)).not_to_be_checked()
    page.locator("[name=try-dataset]").select_option("sums")
    button(page, "Try it").click()
    expect(page.get_by_label("sums", exact=True)).to_be_checked()
    button(page, "Declare gauge").click()
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.get_by_label("Python script")).to_be_visible()

    text = site.api("gauges/typed")["current"]["text"]
    site.api("gauges", {"text": text, "files": {"judge_typed.py": "print('newer')"}})
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("- print('newer')")
    assert site.api("gauges/typed")["current"]["number"] == 2
    page.get_by_label("Save mine all the same").check()
    button(page, "Save").click()
    expect(page.locator("main")).to_contain_text("is now at version 1")


def test_no_key_adds_a_check_or_stores_a_metric_version_and_one_is_archived(page, site):
    visit(page, site, "/new/metric/")
    changes = []
    page.on(
        "request", lambda sent: sent.method == "POST" and "preview=1" not in sent.post_data and changes.append(sent)
    )
    page.get_by_label("Metric", exact=True).fill("exact")
    page.get_by_label("Add a check to the gate").focus()
    for key in ("ArrowDown", "ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#metric-fields li b")).to_have_text(["label"])
    reference = page.get_by_label("Reference", exact=True)
    reference.fill("reference.priorty")
    reference.press("Enter")
    expect(page.locator("#metric-preview")).to_contain_text("Did you mean reference.priority?")
    assert len(changes) == 1

    button(page, "Store this version").click()
    page.get_by_label("Keep reference.priorty").check()
    button(page, "Store this version").click()
    button(page, "Archive").click()
    button(page, "Confirm").click()
    expect(page.locator("main")).to_contain_text("exact@v1 is archived")
    assert site.api("metrics/exact@v1")["archived"]


def test_a_word_explains_itself_after_a_swap_and_is_one_tab_stop(page, site):
    for region in ("de", "de", "de", "fr"):
        site.api("runs", {"program": "app", "output": "a", "meta": {"region": region}})
    page.set_viewport_size({"width": 400, "height": 800})
    visit(page, site, "/runs/")
    page.get_by_label("A meta field").fill("region=de")
    words, tip = page.locator("#runs .badge", has_text="live"), page.get_by_role("tooltip")
    expect(words).to_have_count(3)
    expect(page.get_by_role("link", name="Forget runs")).to_have_attribute("href", re.compile("where=region%3Dde"))
    expect(page.locator("#runs .badge[tabindex]")).to_have_count(1)
    expect(words.last).to_have_accessible_description(re.compile("real use"))

    page.get_by_role("radio", name="Live", exact=True).focus()
    expect(tip).to_contain_text("A run from real use")
    expect(tip).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(tip).to_be_hidden()
    page.get_by_role("radio", name="Regen", exact=True).hover()
    expect(tip).to_contain_text("A run that an evaluation made")


def test_the_menus_of_a_bar_show_their_choices_whole_on_a_laptop(page, site):
    page.set_viewport_size({"width": 1280, "height": 720})
    visit(page, site, "/new/gauge/")
    page.locator("[name=statistic]").select_option("pass@")
    for name in ("statistic", "side"):
        menu = page.locator(f"[name={name}]")
        expect(menu).to_be_visible()
        needed = menu.evaluate("""menu => {
            const free = menu.cloneNode(true);
            free.style.cssText = "position: absolute; width: max-content; max-width: none";
            menu.after(free);
            const width = free.offsetWidth;
            free.remove();
            return width;
        }""")
        assert menu.bounding_box()["width"] >= needed, name
