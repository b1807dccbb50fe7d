"""Opening a run of 5,000 steps, on the server and in a browser."""

import json
import time
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.measuring import Bench, Caller, Rows, require, running
from tests.support.browser import chromium

STEPS, REQUESTS = 5000, 11
LOADED = "performance.getEntriesByType('navigation')[0].loadEventEnd"
ALL_ROWS = f"document.querySelectorAll('[role=treeitem]').length == {STEPS} && performance.now()"


def step(number: int) -> dict[str, object]:
    """A model call and four tool calls under it, in turn. The last step fails."""
    started_at = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=number / 10)).isoformat()
    common = {"id": number, "started_at": started_at, "latency_ms": 80, "output": f"Result {number}. " * 20}
    if number % 5 == 0:
        asked = [{"role": "user", "content": f"Question {number}. " * 20}]
        usage = {"input_tokens": 900, "output_tokens": 60}
        return common | {"kind": "model", "name": "chat", "model": "small", "input": asked, "usage": usage}
    call = {"kind": "tool", "name": f"tool_{number % 5}", "input": {"query": f"item {number}", "limit": 10}}
    return common | call | {"parent": number - number % 5, "error": "No seat" if number == STEPS - 1 else None}


def long_run(bench: Bench) -> Rows:
    with running(bench.workspace("steps")) as stack:
        caller, run = Caller(stack), {"program": "agent", "output": "Done", "steps": list(map(step, range(STEPS)))}
        caller.send("/api/v1/runs", run)
        yield "The run", f"{len(json.dumps(run)) / 1e6:.1f} MB"
        require(b"No seat" in caller.send("/runs/1/"), "the page does not show the failed step")
        for title, path in (("The page, from the server", "/runs/1/"), ("Another step", "/runs/1/steps/2500/")):
            caller.headers["HX-Request"] = "true" if "steps" in path else "false"
            times = []
            for _ in range(REQUESTS):
                began = time.perf_counter()
                caller.send(path)
                times.append(1000 * (time.perf_counter() - began))
            yield title, _spread(times)
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(stack.link)
            loaded, whole = [], []
            for _ in range(REQUESTS):
                page.goto("about:blank")
                page.goto(f"{stack.url}/runs/1/")
                whole.append(page.wait_for_function(f"() => {ALL_ROWS}", polling=50).json_value())
                loaded.append(page.evaluate(LOADED))
        yield "The page, loaded in Chromium", _spread(loaded)
        yield "All its rows, in Chromium", _spread(whole)


def _spread(times: list[float]) -> str:
    return f"median {median(times):.0f} ms, slowest {max(times):.0f}"
