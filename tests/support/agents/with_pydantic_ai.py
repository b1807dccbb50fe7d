import os

import booking
from pydantic import BaseModel
from pydantic_ai import Agent, InstrumentationSettings, ModelRetry


class Answer(BaseModel):
    booked: bool
    why: str


def book(flight: str, seat: int) -> str:
    raise ModelRetry("sold out")


provider = booking.export()
Agent.instrument_all(InstrumentationSettings(include_content="NO_CONTENT" not in os.environ))
agent = Agent("openai-chat:small", instructions=booking.SYSTEM, output_type=Answer, tools=[booking.find_flight, book])
agent.run_sync(booking.QUESTION, conversation_id="s-1", metadata={"region": "de"})
provider.shutdown()
