"""evalsite from Python: record live runs, and start and read evaluations. Needs only the standard library."""

from evalsite.client.client import Client
from evalsite.client.results import Bar, Comparison, Difference, Evaluation, Group, Reading
from evalsite.client.transport import ClientError

__all__ = ["Bar", "Client", "ClientError", "Comparison", "Difference", "Evaluation", "Group", "Reading"]
