"""Finding runs by the tools that they called, and by a step that failed."""

from django.db.models import QuerySet

from runs.evidence.steps import tool_key
from runs.models import Evaluation, RunSteps, RunTool

LOOKED_AT, MOST_TOOLS = 5000, 200


def tool_rows(tool: str, *, failed: bool) -> QuerySet[RunTool]:
    """With both, the step that failed is a call of that tool."""
    rows = RunTool.objects.filter(failed=True) if failed else RunTool.objects.all()
    return rows.filter(name=tool_key(tool)) if tool else rows


def recent_tools() -> list[str] | None:
    """Their names. None if no run has called a tool or had a step fail."""
    names = set(RunTool.objects.order_by("-id").values_list("name", flat=True)[:LOOKED_AT])
    return sorted(filter(None, names))[:MOST_TOOLS] if names else None


def has_steps(evaluation: Evaluation) -> bool:
    """Beyond the replies that a conversation's text shows."""
    return any(model.objects.filter(run__slots__evaluation=evaluation).exists() for model in (RunSteps, RunTool))
