"""Spans written by hand. A span's name is also its id, and its times are in seconds."""

import json

from gauges.core.traces.otlp import Span

SECOND = 10**9


def span(name, parent=None, attributes=None, start=1, end=2, **more):
    return Span("t", name, parent, name, start * SECOND, end * SECOND, attributes=attributes or {}, **more)


def chat(read=None, written=None, model="small"):
    counts = {"gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": model} | counts


def tool(name, arguments=None, result=None, id=None):
    said = {"name": name, "call.id": id, "call.arguments": arguments and json.dumps(arguments), "call.result": result}
    return {"gen_ai.operation.name": "execute_tool"} | {f"gen_ai.tool.{key}": said[key] for key in said if said[key]}


def tokens(read, written, cached=None):
    return {"input_tokens": read, "output_tokens": written, "cached_tokens": cached}
