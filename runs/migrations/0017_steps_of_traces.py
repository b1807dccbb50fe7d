import math
from functools import partial
from typing import Any

from django.db import migrations

from gauges.core.traces.limit import within_limit
from gauges.core.traces.otlp import Span
from gauges.core.traces.steps import steps_of
from runs.evidence.steps import tools_of
from runs.programs.contract import Outcome
from runs.programs.steps import attach_steps

AT_ONCE = 100


def give_steps(apps: Any, schema_editor: Any) -> None:
    """Each run that was made from a trace gets the steps of the spans that it includes, and is otherwise unchanged."""
    spans, runs, stated, tools = (apps.get_model("runs", name) for name in ("TraceSpan", "Run", "RunSteps", "RunTool"))
    alias = schema_editor.connection.alias
    assembled = spans.objects.using(alias).filter(assembled=True)
    traced = runs.objects.using(alias).filter(external_id__in=assembled.values("trace_id"), stated=None)
    if not (rows := list(traced.values_list("id", "external_id", "program_version__program__name", "model", "spend"))):
        return
    from runs.live.ingest import operator_config, price_for

    config = operator_config()
    for start in range(0, len(rows), AT_ONCE):
        batch = rows[start : start + AT_ONCE]
        traces: dict[str, list[Span]] = {row[1]: [] for row in batch}
        for trace_id, content in assembled.filter(trace_id__in=list(traces)).values_list("trace_id", "content"):
            traces[trace_id].append(Span.from_json(content))
        new_steps, new_tools = [], []
        for id, trace_id, program, model, spend in batch:
            outcome, steps = Outcome(model=model), within_limit(steps_of(traces[trace_id]))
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
