"""LangChain's agent, traced by OpenInference. One of its tools retrieves."""

import os

import booking
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import ToolException, tool
from langchain_openai import ChatOpenAI
from openinference.instrumentation import TraceConfig, using_attributes
from openinference.instrumentation.langchain import LangChainInstrumentor


class Timetable(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document("SK1 at nine", metadata={"page": 3}), Document("SK2 at ten")]


@tool
def find_flight(city: str) -> dict:
    """Find a flight."""
    Timetable().invoke(city)
    return booking.find_flight(city)


@tool
def book(flight: str, seat: int) -> str:
    """Book a seat."""
    raise ToolException("sold out")


book.handle_tool_error = True
provider = booking.export()
hidden = "NO_CONTENT" in os.environ
LangChainInstrumentor().instrument(config=TraceConfig(hide_inputs=hidden, hide_outputs=hidden))
agent = create_agent(ChatOpenAI(model="small", max_retries=0), [find_flight, book], system_prompt=booking.SYSTEM)
with using_attributes(session_id="s-1", user_id="u-1", metadata={"region": "de"}):
    agent.invoke({"messages": [{"role": "user", "content": booking.QUESTION}]})
provider.shutdown()
