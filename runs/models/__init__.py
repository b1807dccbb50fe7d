from runs.models.alerts import Alert, AlertEvent, Webhook
from runs.models.amendments import Amendment
from runs.models.datasets import Case, Dataset, DatasetVersion
from runs.models.evaluations import Baseline, Evaluation, EvaluationGauge, Kind, Slot, State
from runs.models.evidence import Counter, Observation, Pin, Run, TraceSpan
from runs.models.forgetting import ClosedTrace, Expiry, Forgetting
from runs.models.hidden import HiddenRuns, Removal
from runs.models.live import IgnoredTrace, Masking, Receipt
from runs.models.meta import RunMeta
from runs.models.picks import Pick
from runs.models.playground import Confirmation, Playground, PlaygroundCase, Try, TryResult
from runs.models.programs import Program, ProgramVersion
from runs.models.protocol import Protocol
from runs.models.search import SearchText
from runs.models.sessions import RunSession
from runs.models.steps import RunSteps, RunTool
from runs.models.tunings import Tuning
from runs.models.work import Lease, Permit, Worker

__all__ = [
    "Alert",
    "AlertEvent",
    "Amendment",
    "Baseline",
    "Case",
    "ClosedTrace",
    "Confirmation",
    "Counter",
    "Dataset",
    "DatasetVersion",
    "Evaluation",
    "EvaluationGauge",
    "Expiry",
    "Forgetting",
    "HiddenRuns",
    "IgnoredTrace",
    "Kind",
    "Lease",
    "Masking",
    "Observation",
    "Permit",
    "Pick",
    "Pin",
    "Playground",
    "PlaygroundCase",
    "Program",
    "ProgramVersion",
    "Protocol",
    "Receipt",
    "Removal",
    "Run",
    "RunMeta",
    "RunSession",
    "RunSteps",
    "RunTool",
    "SearchText",
    "Slot",
    "State",
    "TraceSpan",
    "Try",
    "TryResult",
    "Tuning",
    "Webhook",
    "Worker",
]
