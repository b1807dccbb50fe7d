"""Stores what a release makes and answers: `python -m tests.release.make CHECKOUT NAME`.

CHECKOUT is a checkout of the release with its own .venv. The files go to tests/release/NAME, which holds the
workspace's files beforehand. They are made once for a release, and never again to make a test pass.
"""

import getpass
import gzip
import html
import json
import os
import re
import socket
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.release import surface
from tests.release.stored import STORE, Release, fetch
from tests.support import stack as stacks
from tests.support.services import Redis, until
from tests.support.stack import Cli, Stack

LIVE = [
    ("I cannot sign in", "low", "high"),
    ("The shop is down", "high", "high"),
    ("Change my address", "low", "low"),
    ("A new invoice please", "low", "low"),
    ("Thanks for the help", "high", "low"),
    ("Is there an app?", "low", None),
]
GAUGE_FORM = {
    "name": "on_page",
    "kind": "exec",
    "origin": "script",
    "script": 'import json, sys\n\nprint(json.dumps({"ok": " is " in json.load(sys.stdin)["output"]["reason"]}))\n',
    "statistic": "P",
    "chance_field": "ok",
    "side": "at least",
    "threshold": "0.25",
    "timeout": "60",
}


def live_runs():
    for number, (ticket, given, right) in enumerate(LIVE, 1):
        yield {
            "program": "triage",
            "id": f"live-{number}",
            "scenario": f"L-{number}",
            "input": {"ticket": ticket},
            "output": {"priority": given, "reason": ticket},
            "reference": right and {"priority": right},
            "latency_ms": 100 + 17 * number,
            "model": "small",
            "usage": {"input_tokens": 20 + number, "output_tokens": 6},
        }
    yield {"program": "triage", "id": "live-failed", "input": {"ticket": "Hello"}, "error": "timed out"}


def trace():
    def span(number, **attributes):
        return {
            "traceId": "ab" * 16,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{number - 1:016x}" if number > 1 else "",
            "startTimeUnixNano": str(1_750_000_000 * 10**9),
            "endTimeUnixNano": str(1_750_000_002 * 10**9),
            "attributes": [
                {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
                for key, value in attributes.items()
            ],
        }

    root = {"evalsite.program": "traced", "input.value": "Is it down?", "output.value": "It is."}
    call = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "small"}
    call |= {"gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 5}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span(1, **root), span(2, **call)]}]}]}


def fill(cli):
    """Returns the ids that the tests need."""

    def made(command, status="finished", **env):
        done = cli(*command.split(), env=env)
        newest = cli.query("SELECT id, status FROM runs_evaluation ORDER BY id DESC")[0]
        assert done.returncode != 2 and newest[1] == status, done.stderr
        return newest[0]

    made("eval triage --dataset tickets --repeats 2")
    made("eval triage_next --dataset tickets --repeats 2")
    made("rescore 1 --gauge priority_correct --metric priority@v2")
    made("eval earlier --dataset tickets --split dev --optimization-allowed")
    cli("archive", made("eval always_low --dataset tickets --limit 3"), code=0)
    cli("baseline", 1, code=0)
    paused = made("eval triage_next --dataset tickets --repeats 2 --seed 3", "paused", TRIAGE_OUTAGE="1")
    with Stack(cli) as stack:
        live = stack.api("runs", list(live_runs()))["ids"]
        fetch(stack, "/v1/traces", json.dumps(trace()).encode())
        until(lambda: not cli.query("SELECT id FROM runs_slot WHERE evaluation_id IS NULL"))
        fetch(stack, "/new/gauge/", urlencode(GAUGE_FORM).encode(), "application/x-www-form-urlencoded")
        stack.api("gauges/on_page/defects", {"text": "It only looks for one word."})
        # The last label replaces the first.
        for run, ok in zip([*live[:5], live[0]], [True, True, True, False, False, False], strict=True):
            stack.api(f"runs/{run}/labels", {"gauge": "reviewed", "ok": ok, "note": "A made-up label"})
        stack.api("pins", {"run": live[0], "name": "sign-in"})
    made("score on_page --program triage --provenance live")
    made("suppose sign-in --program triage_next")
    # Workers are named after their machine, and a deleted row stays in the file until it is vacuumed.
    cli.query("DELETE FROM runs_worker")
    cli.query("VACUUM")
    return {"paused": paused, "live": live[1], "supposed": paused + 2}


def questions(stack, ids):
    yield from ("gauges", "gauges?program=triage", "baselines", "pins", "defects", "metrics", "datasets", "programs")
    yield from ("evaluations", "runs?limit=500", "agreement?a=priority_correct&b=reviewed")
    yield from ("agreement?a=brevity&b=labelled", f"evaluations/{ids['supposed']}/against-pins")
    yield from ("compare?baseline=1&candidate=2", "compare?baseline=1&candidate=3", "evaluations/2/gate?against=1")
    yield "compare?baseline=1&candidate=4&shared_cases=true&vary=model"
    for name in stack.api("gauges"):
        yield from (f"gauges/{name}", f"gauges/{name}/versions")
    for each in stack.api("programs")["items"]:
        yield f"programs/{each['name']}/versions"
    for each in stack.api("datasets")["items"]:
        yield from (f"datasets/{each['name']}/versions", f"datasets/{each['name']}/cases")
    for number in range(1, ids["supposed"] + 1):
        yield from (f"evaluations/{number}", f"evaluations/{number}/runs")
    for number in (1, 2, 3):
        yield f"evaluations/{number}?group_by=meta.category"
    yield from (f"runs/{number}/evidence" for number in (1, ids["live"]))


def pages(stack, ids):
    """Each page that links lead to, with one address for each kind of query, and each live run's page."""
    live = [f"/runs/{run['id']}/" for run in stack.api("runs?provenance=live")["items"]]
    waiting = ["/", "/api/v1/docs", "/compare/?baseline=1&candidate=2", *live]
    waiting += [f"/evaluations/{number}/" for number in range(1, ids["supposed"] + 1)]
    seen, found = Counter(), []
    for address in waiting:
        path, query = urlsplit(address).path, parse_qs(urlsplit(address).query)
        common = query or (path.startswith("/runs/") and address not in live)
        kind = (re.sub(r"^(/\w+/)(?!new)[^/]+/", r"\1*/", path), *sorted(query), *query.get("tab", []))
        if address in found or (common and seen[kind]) or len(query) > 2:
            continue
        seen[kind] += bool(common)
        text = fetch(stack, address).decode(errors="replace")
        found.append(address)
        for link in map(html.unescape, re.findall(r'(?:href|hx-get)="([/?][^"#]*)', text)):
            if not link.startswith(("/static/", "//")):
                waiting.append((path + link if link.startswith("?") else link).removesuffix("?"))
    return found


def main(checkout, name):
    release, checkout = Release(name), Path(checkout).resolve()
    stacks.EVALSITE = str(checkout / ".venv/bin/evalsite")
    for variable in [each for each in os.environ if each.startswith("EVALSITE_")]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as scratch:

        def new():
            return Cli(tempfile.mkdtemp(dir=scratch))

        cli = release.copy_files(new())
        ids = fill(cli)
        cli("export", 1, "--format", "bundle", "-o", "bundle", code=0)
        cli("backup", "backup", code=0)
        cli.query("PRAGMA wal_checkpoint(TRUNCATE)")
        files = {
            "store.sqlite3": (cli.path / STORE).read_bytes(),
            "backup.sqlite3": (cli.path / "backup").read_bytes(),
            "evaluation.bundle": (cli.path / "bundle").read_bytes(),
        }
        for file, content in files.items():
            release.write(file, content)

        answers = {"ids": ids, "trace": trace()}
        with Stack(release.copy_with_store(new()), "--workers", 0) as stack:
            answers["api"] = {question: stack.api(question) for question in questions(stack, ids)}
            answers["pages"] = pages(stack, ids)
        answers["resumed"] = release.resumed(new(), ids["paused"])
        answers["imported"] = release.imported(new())
        files["answers.json"] = json.dumps(answers, indent=1).encode()
        release.write("answers.json", files["answers.json"])

        broker = Redis()
        try:
            facts = surface.from_server(release.copy_with_store(new()), broker)
        finally:
            broker.stop()
        facts |= surface.from_inside(release.copy_with_store(new()), new(), answers)
        asked = {subject.split()[1] for subject in facts if subject.startswith("json ")}
        assert asked == {subject.split()[1] for subject in facts if "--json" in facts[subject]}, "a command is not run"
        lines = [f"{json.dumps(subject)}: {json.dumps(sorted(set(facts[subject])))}" for subject in sorted(facts)]
        files["surface.json"] = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
        (release.path / "surface.json").write_bytes(files["surface.json"])

        private = [scratch, str(checkout), sys.base_prefix, socket.gethostname(), getpass.getuser()]
        private.append((cli.path / ".evalsite/token").read_text().strip())
        for file, content in files.items():
            content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
            for word in private:
                assert not re.search(rb"(?<!\w)%s(?!\w)" % re.escape(word.encode()), content), f"{file} holds {word}"


if __name__ == "__main__":
    main(*sys.argv[1:])
