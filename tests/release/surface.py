"""What an installed evalsite offers, as a list of short facts for each subject."""

import json
import re
import shlex
import subprocess
import time
from pathlib import Path

from redis import Redis

from tests.release.stored import HERE
from tests.support import stack as stacks

# Run in this order on a copy of the stored workspace, each with --json.
COMMANDS = """
    sync
    sync --check
    list
    show 1 --group-by meta.category
    gauges
    runs
    compare 1 2
    agreement priority_correct --with reviewed
    audit priority@v2 --dataset tickets --limit 3
    import tickets.jsonl --name again --input ticket --reference priority
    eval triage_next --dataset tickets --repeats 2 --against baseline
    retry 1
    rescore 2 --metric priority@v2
    score on_page --program triage_next
    baseline 2
    archive 2
    run triage --input '{"ticket": "All is down"}' --reference '{"priority": "high"}'
    ingest more.jsonl
    suppose sign-in --program triage_next --gauge priority_correct
    settle priority_correct --program triage_next
    pin {live} --as another
    cancel {paused}
    resume {paused}
    delete 3 --yes
    backup copy.sqlite3
"""
# Run in an empty workspace, where `doctor` has no provider to call.
COMMANDS_WHEN_EMPTY = ["init", "doctor"]


def from_inside(cli, empty, answers):
    """Python names, pages, tables, commands and the keys that they print."""
    cli.write("more.jsonl", '{"program": "elsewhere", "output": {"reason": "None"}}\n')
    text = COMMANDS.replace("{live}", str(answers["ids"]["live"])).replace("{paused}", str(answers["ids"]["paused"]))
    lines = [line.strip() for line in text.strip().splitlines()]
    done = subprocess.run(
        [Path(stacks.EVALSITE).with_name("python"), "-P", HERE / "inside.py"],
        input=json.dumps([shlex.split(line) for line in lines]),
        cwd=cli.path,
        env=cli.env,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    printed = dict(zip(lines, found["printed"], strict=True)) | {line: empty.json(line) for line in COMMANDS_WHEN_EMPTY}
    gauges = set(answers["api"]["gauges"]) | {"priority@v2"}
    return found["surface"] | {f"json {line}": list(_keys(value, gauges)) for line, value in printed.items()}


def _keys(value, gauges, at=""):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, gauges, f"{at}[]")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield (path := _below(at, "*" if key in gauges else key))
            yield from _keys(each, gauges, path)


def _below(at, key):
    return f"{at}.{key}" if at else key


def from_openapi(document):
    surface = {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            subject = f"api {method.upper()} {re.sub(r'{[^}]+}', '{}', path)}"
            surface[subject] = list(_request(document, route))
            for status, response in route["responses"].items():
                if status.startswith("2"):
                    schemas = [content.get("schema", {}) for content in response.get("content", {}).values()]
                    surface[f"{subject} {status}"] = [key for each in schemas for key, *_ in _fields(document, each)]
    return surface


def _request(document, route):
    fields = [
        (f"?{each['name']}", each["schema"], each.get("required"))
        for each in route.get("parameters", [])
        if each["in"] == "query"
    ]
    body = route.get("requestBody", {})
    if body:
        yield "body required" if body.get("required") else "body optional"
    for kind, content in body.get("content", {}).items():
        yield kind
        fields += _fields(document, content["schema"])
    for name, schema, required in fields:
        yield name
        if not required:
            yield f"{name} optional"
        elif "." not in name.removeprefix("[]."):
            yield f"{name} required"
        for form in _forms(document, schema):
            if form.get("default") is not None:
                yield f"{name} = {json.dumps(form['default'])}"
            yield from (f"{name} takes {each}" for each in form.get("enum", [form["const"]] if "const" in form else []))


def _forms(document, schema, within=()):
    """A schema, what it refers to, and its alternatives."""
    yield schema
    if (reference := schema.get("$ref")) and reference not in within:
        yield from _forms(document, document["components"]["schemas"][reference.rpartition("/")[2]], within)
    for each in [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])]:
        yield from _forms(document, each, within)


def _fields(document, schema, at="", within=()):
    """(path, schema, required) for each key. A schema that holds itself is opened once."""
    forms = list(_forms(document, schema, within))
    within = (*within, *(form["$ref"] for form in forms if "$ref" in form))
    for form in forms:
        for key, each in form.get("properties", {}).items():
            yield _below(at, key), each, key in form.get("required", [])
            yield from _fields(document, each, _below(at, key), within)
        for key, path in (("items", f"{at}[]"), ("additionalProperties", _below(at, "*"))):
            if isinstance(form.get(key), dict):
                yield from _fields(document, form[key], path, within)


def from_server(cli, broker):
    """The API's routes, and the tasks that pass through the broker."""
    cli.env["EVALSITE_BROKER_URL"] = broker.url
    with stacks.Stack(cli) as stack, Redis.from_url(broker.url, socket_timeout=60).monitor() as monitor:
        stack.api("runs", {"program": "elsewhere", "output": {"reason": "None"}})
        stack.api("evaluations", {"program": "earlier", "dataset": "tickets", "limit": 1})
        tasks, deadline = set(), time.monotonic() + 30
        while len(tasks) < 2 and time.monotonic() < deadline:
            if sent := re.match(r'LPUSH (\S+) .*"task": "([^"]+)"', monitor.next_command()["command"]):
                tasks.add(f"{sent[2]} on the queue {sent[1]}")
        return from_openapi(stack.api("openapi.json")) | {"tasks": list(tasks)}


def broken(then, now):
    """A line for each fact of the release that no longer holds, and for each input that has become required."""
    lines = []
    for subject, facts in then.items():
        if subject not in now:
            lines.append(f"{subject} is gone")
            continue
        was, today = set(facts), set(now[subject])
        lines += [f"{subject}: lost {fact}" for fact in sorted(was - today) if not fact.endswith(" required")]
        lines += [f"{subject}: now {fact}" for fact in sorted(today - was) if fact.endswith(" required")]
    return lines
