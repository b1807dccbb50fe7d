"""Opening a run of 5,000 steps, on the server and in a browser."""

import json
import time
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.measuring import Bench, Caller, Rows, require, running
from tests.support.browser import chromium
from tests.support.stack import Stack

STEPS, REQUESTS = 5000, 11
LOADED = "performance.getEntriesByType('navigation')[0].loadEventEnd"
ALL_ROWS = "count => document.querySelectorAll('[role=treeitem]').length == count"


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
        caller = Caller(stack)
        for count in (STEPS, 5):
            run = {"program": "agent", "output": "Done", "steps": list(map(step, range(count)))}
            (id,) = json.loads(caller.send("/api/v1/runs", run))["ids"]
            require(b"tool_4" in caller.send(f"/runs/{id}/"), "the page shows no step")
            yield f"{count:,} steps", f"{len(json.dumps(run)) / 1000:,.0f} kB of JSON"
            yield "The page, from the server", from_server(stack, caller, f"/runs/{id}/")
            yield "The page in Chromium", in_browser(stack, f"/runs/{id}/", count)


def from_server(stack: Stack, caller: Caller, path: str) -> str:
    server, times = stack.child("up.web"), []
    before = sum(server.cpu_times()[:2])
    for _ in range(REQUESTS):
        began = time.perf_counter()
        caller.send(path)
        times.append(1000 * (time.perf_counter() - began))
    return f"{median(times):.0f} ms; {1000 * (sum(server.cpu_times()[:2]) - before) / REQUESTS:.0f} ms of CPU"


def in_browser(stack: Stack, path: str, count: int) -> str:
    """The CPU time is that of the page's thread, until every row is there."""
    loaded, busy = [], []
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(stack.link)
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        for _ in range(REQUESTS):
            page.goto(stack.url + path)
            page.wait_for_function(ALL_ROWS, arg=count, polling=100)
            loaded.append(page.evaluate(LOADED))
            metrics = tools.send("Performance.getMetrics")["metrics"]
            busy += [1000 * each["value"] for each in metrics if each["name"] == "TaskDuration"]
    return f"loaded in {median(loaded):.0f} ms; {median(busy):.0f} ms of CPU with all its rows"
