import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from django.db import migrations
from django.db.models import Sum
from django.db.models.functions import Length

from gauges.core.traces.otlp import Span
from gauges.core.traces.steps import steps_for_run, steps_of
from runs.evidence.steps import tools_of
from runs.programs.contract import Outcome
from runs.programs.steps import attach_steps

AT_ONCE, CHARACTERS_AT_ONCE = 100, 2**22
COLUMNS = ("id", "external_id", "program_version__program__name", "model", "spend", "output", "given")


def batches(sizes: list[tuple[str, int]]) -> Iterator[list[str]]:
    """Of trace ids. One trace may be many megabytes."""
    batch, total = list[str](), 0
    for trace_id, size in sizes:
        if batch and (len(batch) == AT_ONCE or total + size > CHARACTERS_AT_ONCE):
            yield batch
            batch, total = [], 0
        batch.append(trace_id)
        total += size
    yield batch


def give_steps(apps: Any, schema_editor: Any) -> None:
    """Each run that was made from a trace gets the steps of the spans that it includes, and is otherwise unchanged."""
    spans, runs, stated, tools = (apps.get_model("runs", name) for name in ("TraceSpan", "Run", "RunSteps", "RunTool"))
    alias = schema_editor.connection.alias
    assembled = spans.objects.using(alias).filter(assembled=True)
    if not (sizes := list(assembled.values_list("trace_id").annotate(size=Sum(Length("content"))).order_by())):
        return
    from runs.live.ingest import operator_config, price_for

    config = operator_config()
    for trace_ids in batches(sizes):
        batch = list(runs.objects.using(alias).filter(external_id__in=trace_ids, stated=None).values_list(*COLUMNS))
        traces: dict[str, list[Span]] = {row[1]: [] for row in batch}
        for trace_id, content in assembled.filter(trace_id__in=list(traces)).values_list("trace_id", "content"):
            traces[trace_id].append(Span.from_json(content))
        new_steps, new_tools = [], []
        for id, trace_id, program, model, spend, output, given in batch:
            steps = steps_for_run(steps_of(traces[trace_id]), output, given["input"])
            outcome = Outcome(model=model)
            attach_steps(outcome, steps, partial(price_for, config, program))
            costs = outcome.step_spend or {}
            # Prices may have changed since, and the steps must not contradict their run.
            adds_up = spend is not None and math.isclose(sum(costs.values()), spend)
            new_steps.append(stated(run_id=id, steps=steps, spend=costs if adds_up else {}))
            new_tools += [tools(run_id=id, name=name, failed=failed) for name, failed in tools_of(steps)]
        # These came from an output that is a conversation.
        tools.objects.using(alias).filter(run_id__in=[row[0] for row in batch]).delete()
        stated.objects.using(alias).bulk_create(new_steps)
        tools.objects.using(alias).bulk_create(new_tools)


class Migration(migrations.Migration):
    dependencies = [("runs", "0016_ignored_traces")]

    operations = [migrations.RunPython(give_steps, migrations.RunPython.noop)]
