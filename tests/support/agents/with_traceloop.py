import os

import booking
from traceloop.sdk import Traceloop
from traceloop.sdk.decorators import tool, workflow
from traceloop.sdk.instruments import Instruments

os.environ |= {"TRACELOOP_TELEMETRY": "false", "TRACELOOP_METRICS_ENABLED": "false"}
os.environ["TRACELOOP_TRACE_CONTENT"] = str("NO_CONTENT" not in os.environ).lower()
Traceloop.init(
    app_name=os.environ["OTEL_SERVICE_NAME"],
    api_endpoint=os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"].removesuffix("/v1/traces"),
    headers=os.environ["OTEL_EXPORTER_OTLP_TRACES_HEADERS"],
    telemetry_enabled=False,
    should_enrich_metrics=False,
    disable_batch=True,
    instruments={Instruments.OPENAI},
)
find_flight, book = tool()(booking.find_flight), tool()(booking.book)


@workflow()
def travel(question):
    tools = {"find_flight": lambda stated: find_flight(**stated), "book": lambda stated: book(*stated.values())}
    return {"booked": False, "why": booking.converse(question, tools)}


Traceloop.set_association_properties({"session_id": "s-1", "user_id": "u-1", "region": "de"})
travel(booking.QUESTION)
