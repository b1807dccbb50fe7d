"""The system's Chromium, watched for console errors and for requests that leave the machine."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support.needs import missing

NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        missing("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


def watched_page(browser):
    """`page.problems` lists what went wrong. A test that provokes an error asserts it there and clears the list."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.problems = problems = []

    def on_console(message):
        if message.type == "error":
            problems.append(f"console: {message.text} ({message.location['url']})")

    def stop(route):
        problems.append(f"request: {route.request.url}")
        route.abort()

    page.on("console", on_console)
    page.on("pageerror", lambda error: problems.append(f"script: {error}"))
    page.context.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), stop)
    return page
