"""Only the model's calls have spans."""

import os

import booking
from openinference.instrumentation import TraceConfig, using_attributes
from openinference.instrumentation.openai import OpenAIInstrumentor

provider = booking.export()
hidden = "NO_CONTENT" in os.environ
OpenAIInstrumentor().instrument(config=TraceConfig(hide_inputs=hidden, hide_outputs=hidden))
tools = {"find_flight": lambda stated: booking.find_flight(**stated), "book": lambda stated: booking.book(**stated)}
with (
    using_attributes(session_id="s-1", user_id="u-1", metadata={"region": "de"}),
    provider.get_tracer(__name__).start_as_current_span("travel"),
):
    booking.converse(booking.QUESTION, tools)
provider.shutdown()
