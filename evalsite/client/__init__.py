"""evalsite from Python: record live runs, and start and read evaluations.

It runs in the user's process, where their own gauges.py or runs.py may shadow ours, so it imports neither.
"""

from evalsite.client.alerts import Alert
from evalsite.client.client import Client
from evalsite.client.forgetting import Forgotten
from evalsite.client.judging import Agreement, CorrectedRate
from evalsite.client.ranks import Ranking, RankRow
from evalsite.client.results import Bar, Comparison, Difference, Evaluation, Group, Reading, Run, RunStep
from evalsite.client.steps import Step
from evalsite.client.transport import ClientError

__all__ = [
    "Agreement",
    "Alert",
    "Bar",
    "Client",
    "ClientError",
    "Comparison",
    "CorrectedRate",
    "Difference",
    "Evaluation",
    "Forgotten",
    "Group",
    "RankRow",
    "Ranking",
    "Reading",
    "Run",
    "RunStep",
    "Step",
]
