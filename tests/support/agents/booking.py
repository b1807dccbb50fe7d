"""What the Python agents share. The environment names the model server and the traces' endpoint."""

import json

from openai import OpenAI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

SYSTEM, QUESTION = "You book flights.", "Book me to Oslo."


def find_flight(city: str) -> dict:
    """Find a flight."""
    return {"flight": "SK1"}


def book(flight: str, seat: int) -> str:
    """Book a seat."""
    raise ValueError("sold out")


def export():
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def converse(question, tools):
    """An agent written by hand on OpenAI's client. `tools` take the arguments as an object."""
    client = OpenAI(max_retries=0)
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}]
    while True:
        reply = client.chat.completions.create(model="small", messages=messages, tools=offered).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            try:
                result = json.dumps(tools[call.function.name](json.loads(call.function.arguments)))
            except ValueError as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
