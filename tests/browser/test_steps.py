"""A tree with more rows than its page first holds, by keyboard."""

import re

from playwright.sync_api import expect

ASKED = [{"role": "user", "content": "![chart](https://example.com/a.png) <img src=https://example.com/b.png>"}]


def test_the_keys_walk_and_fold_a_long_tree_and_a_reload_keeps_the_step(stack, page):
    steps = [{"name": f"s{n}", "output": f"result {n}.", "parent": None if n in (1, 450) else 1} for n in range(1, 451)]
    steps[299] |= {"kind": "tool", "error": "full"}
    stack.api("runs", {"program": "agent", "input": {"messages": ASKED}, "output": "Booked", "steps": steps})
    page.goto(stack.link)
    page.goto(f"{stack.url}/runs/1/")
    rows = page.locator("[role=treeitem]:not([hidden])")
    expect(rows).to_have_count(450, timeout=30_000)
    expect(page.get_by_role("link", name="Image: chart")).to_be_visible()
    for keys, number, shown in [
        ("s ArrowDown", 301, 450),
        ("ArrowLeft ArrowLeft", 1, 2),
        ("ArrowDown", 450, 2),
        ("e", 300, 450),
        ("Home ArrowRight PageDown", 17, 450),
    ]:
        for key in keys.split():
            page.keyboard.press(key)
        expect(page.locator("#step")).to_contain_text(f"result {number}.", timeout=30_000)
        expect(page.locator(f'[data-step="{number}"]')).to_be_focused()
        expect(rows).to_have_count(shown)
    expect(page).to_have_url(re.compile(r"\?at=17$"))
    page.reload()
    expect(page.locator("#step")).to_contain_text("result 17.")


def test_a_wide_table_scrolls_within_its_message(stack, page):
    reply = {"role": "assistant", "content": "|unbreakable_heading" * 12 + "|\n" + "|-" * 12 + "|\n" + "|7" * 12 + "|"}
    stack.api("runs", [{"program": "agent", "input": "Go", "output": [reply], "steps": [{"name": "plan"}]}] * 2)
    page.goto(stack.link)
    for width, path in [(1100, "runs/1/beside/2/"), (400, "review/"), (780, "runs/1/")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{stack.url}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator(".prose .scroll").first).to_have_attribute("tabindex", "0")
    assert page.locator(".keys").is_visible() == page.locator(".keys kbd").first.is_visible()
