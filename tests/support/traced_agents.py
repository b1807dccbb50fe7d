"""One booking agent in each of several real libraries, and the spans that they sent.

`python -m tests.support.traced_agents` records the spans anew. docs/testing.md says what it needs.
"""

import gzip
import json
import os
import subprocess
from pathlib import Path

from gauges.core.traces.otlp import Span, decode
from tests.support.model_server import Answer, ModelServer
from tests.support.stand_in import stand_in

AGENTS = Path(__file__).with_name("agents")
RECORDED = AGENTS / "spans.json.gz"
LIBRARIES = ("pydantic_ai", "traceloop", "openinference", "langchain", "vercel")
PYTHON, NODE_FOLDER = os.environ.get("EVALSITE_TRACING_PYTHON"), os.environ.get("EVALSITE_TRACING_NODE")

CALLS = [("find_flight", {"city": "Oslo"}), ("book", {"flight": "SK1", "seat": 4})]
REPLY = "It is sold out."
TYPED_REPLY = {"booked": False, "why": REPLY}
TOKENS = [(100, 10, 0), (200, 20, 64), (300, 30, 128)]


def play_model(request):
    """Calls each tool and then answers, through the tool for typed answers if there is one."""
    turn = sum(message["role"] == "tool" for message in request.body["messages"])
    offered = [each["function"]["name"] for each in request.body["tools"]]
    calls = CALLS + [("final_result", TYPED_REPLY)] * ("final_result" in offered)
    read, written, cached = TOKENS[turn]
    usage = {"prompt_tokens": read, "completion_tokens": written, "prompt_tokens_details": {"cached_tokens": cached}}
    body = Answer(REPLY, usage=usage).payload("small") | {"created": 1, "id": f"reply-{turn}"}
    if turn < len(calls):
        function = {"name": calls[turn][0], "arguments": json.dumps(calls[turn][1])}
        made = [{"id": f"call_{turn}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": made}
        body["choices"] = [{"index": 0, "message": message, "finish_reason": "tool_calls"}]
    return Answer(body=body)


def run_agent(library, site, token, model, *, content=True):
    """Its service is named after the library. It inherits no key and no address from this environment."""
    env = {
        "PATH": os.environ["PATH"],
        "OPENAI_BASE_URL": model,
        "OPENAI_API_KEY": "unused",
        "OTEL_SERVICE_NAME": library,
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{site}/v1/traces",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": f"Authorization=Bearer%20{token}",
    } | ({} if content else {"NO_CONTENT": "1"})
    if library == "vercel":
        command, folder = ["node", "--input-type=module", "-e", (AGENTS / "with_vercel.mjs").read_text()], NODE_FOLDER
    else:
        command, folder = [PYTHON, "-B", f"with_{library}.py"], AGENTS
    subprocess.run(command, cwd=folder, env=env, check=True, timeout=120)


def recorded(library, *, content=True):
    stored = json.loads(gzip.decompress(RECORDED.read_bytes()))[library][not content]
    return list(map(Span.from_json, stored))


def _record(library, content):
    with stand_in(lambda _: (200, b"")) as site, ModelServer(play_model) as model:
        run_agent(library, site.url, "unused", model.url, content=content)
    bodies = [(each.body, each.headers["Content-Type"], "") for each in site.requests]
    # The rest of a resource describes the machine.
    return [span.to_json() | {"resource": {"service.name": library}} for body in bodies for span in decode(*body)]


if __name__ == "__main__":
    spans = {library: [_record(library, content) for content in (True, False)] for library in LIBRARIES}
    RECORDED.write_bytes(gzip.compress(json.dumps(spans).encode(), mtime=0))
