"""HTML reports: one file each, with no script and nothing to fetch."""

from collections.abc import Iterator
from itertools import islice

from django.conf import settings
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from gauges.core import wording
from gauges.core.conversations import messages_in
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.classes import Classes
from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from runs.comparisons.comparison import Comparison
from runs.evidence.excerpts import excerpt, holds_conversation
from runs.models import Evaluation
from runs.reports import classes as class_wording
from runs.reports.conversations import REPORT, conversation_html
from runs.reports.evaluation_wording import headline
from runs.reports.reliability import COLUMNS, reliability_rows, reliability_text
from runs.reports.wording import (
    DIFFERENCE_COLUMNS,
    difference_cells,
    difference_notes,
    extent,
    mean_interval_text,
    mean_text,
    passes_text,
    readings_to_show,
    scored_text,
    some_of,
    title,
)
from runs.results.breakdown import Breakdown
from runs.results.evaluation_results import CASE_KINDS, EvaluationResults
from runs.results.runs import CaseRun

MOST_RUNS, MOST_PAIRS, MOST_GROUPS, MOST_CHARACTERS = 200, 50, 200, 2000
MOST_CONFUSIONS, MOST_MOVED, MOST_FIELDS = 50, 10, 12

TONES = {True: "good", False: "bad", None: ""}
CASE_TITLES = {"failed": "Failed", "errors": "Errors", "flaky": "Flaky"}


def evaluation_report(evaluation: Evaluation, group_by: str | None = None, gauge: str | None = None) -> str:
    results = EvaluationResults(evaluation)
    readings = readings_to_show(results)
    columns, groups = results.judged_gauges or list(readings), results.groups(group_by, gauge) if group_by else []
    runs = results.runs_worst_first(gauge)
    context: dict[str, object] = {
        "title": title(evaluation),
        "results": results,
        "headline": headline(results),
        "side": _side(results),
        "readings": [_reading(name, reading) for name, reading in readings.items()],
        "classes": [_classes(name, reading.classes) for name, reading in readings.items() if reading.classes],
        "gauge": results.chosen_gauge(gauge),
        "group_by": group_by,
        "group_notes": results.group_notes(group_by, gauge) if group_by else [],
        "group_gauges": columns,
        "group_count": len(groups),
        "groups": [
            {
                "value": _cut(group.label),
                "cases": group.cases,
                "readings": [_reading(name, group.gauges[name]) for name in columns],
            }
            for group in groups[:MOST_GROUPS]
        ],
        "cases": [] if evaluation.is_scoring else list(_cases(results, gauge)),
        "run_count": len(runs),
        "runs": [_run(run, results) for run in islice(runs, MOST_RUNS)],
    }
    return _render("evaluation", context)


def comparison_report(comparison: Comparison) -> str:
    old, new = comparison.baseline, comparison.candidate
    context: dict[str, object] = {
        "title": f"Evaluation {new.evaluation.pk} against {old.evaluation.pk}",
        "comparison": comparison,
        "sides": {"Baseline": _side(old), "Candidate": _side(new)},
        "mismatches": [
            (found.field, wording.value_text(found.baseline), wording.value_text(found.candidate))
            for found in comparison.differences
        ],
        "columns": DIFFERENCE_COLUMNS,
        "rows": [difference_cells(name, found) for name, found in comparison.gauges.items()],
        "gauges": [_moved(comparison, name) for name in comparison.binding],
    }
    return _render("comparison", context)


def _render(name: str, context: dict[str, object]) -> str:
    return render_to_string(f"reports/{name}.html", context | {"version": settings.VERSION})


def _side(results: EvaluationResults) -> dict[str, object]:
    evaluation = results.evaluation
    return {
        "evaluation": evaluation,
        "title": title(evaluation),
        "extent": extent(results),
        "defects": [(name, text) for name, texts in results.defects.items() for text in texts],
        "protocol": [(part.name, part.fingerprint, as_text(part.content)) for part in evaluation.protocol.parts],
    }


def _reading(name: str, reading: Reading) -> dict[str, object]:
    marks = None
    if name not in BUILT_IN and reading.interval and reading.interval[0] >= 0 and reading.interval[1] <= 1:
        marks = [f"{100 * value:.1f}" for value in (reading.interval[0], reading.mean or 0, reading.interval[1])]
    return {
        "name": name,
        "mean": mean_text(name, reading),
        "interval": mean_interval_text(name, reading),
        "passes": passes_text(reading),
        "scored": scored_text(reading),
        "lower_is_better": reading.lower_is_better,
        "bar": reading.bar,
        "marks": marks,
        "macro_f1": reading.classes and class_wording.macro_f1_text(reading.classes),
        "reliability": reliability_text(reading),
        "by_k": {"columns": COLUMNS, "rows": [row.cells for row in reliability_rows(reading)]},
    }


def _classes(name: str, classes: Classes) -> dict[str, object]:
    mistakes = class_wording.commonest_confusions(classes, MOST_CONFUSIONS)
    return {
        "name": name,
        "count": classes.count,
        "columns": class_wording.CLASS_COLUMNS,
        "rows": [class_wording.class_cells(*each) for each in class_wording.worst_classes(classes)[:MOST_GROUPS]],
        "confusion_columns": ("expected", "most often taken for", "runs"),
        "confusions": [(each.expected, each.given, f"{each.runs:,}") for each in mistakes],
    }


def _cases(results: EvaluationResults, gauge: str | None) -> Iterator[tuple[str, int, str]]:
    """A title, a count and the first ids of each kind of case."""
    for kind in CASE_KINDS:
        if kind != "flaky" or results.evaluation.repeats > 1:
            ids = results.case_ids(kind, None if kind == "errors" else gauge)
            yield CASE_TITLES[kind], len(ids), some_of(ids, MOST_RUNS)


def _moved(comparison: Comparison, name: str) -> dict[str, object]:
    changed = Breakdown(comparison.pair, name).cases("changed")
    cases, change = changed[:MOST_PAIRS], comparison.gauges[name].classes
    before = comparison.baseline.runs_by_id([case.old.run for case in cases])
    after = comparison.candidate.runs_by_id([case.new.run for case in cases])
    return {
        "name": name,
        "notes": difference_notes(name, comparison.gauges[name]),
        "readings": [_reading(name, side.reading(name)) for side in (comparison.baseline, comparison.candidate)],
        "broke": some_of(comparison.pair.broken_cases(name), MOST_RUNS),
        "macro_f1": change and class_wording.change_text(change),
        "moved_columns": class_wording.MOVED_COLUMNS,
        "moved": change and class_wording.moved_cells(change, MOST_MOVED),
        "count": len(changed),
        "pairs": [
            {
                "before": _run(was, comparison.baseline),
                "after": _run(now, comparison.candidate),
                "change": f"{(case.new.score or 0) - (case.old.score or 0):+.3g}",
                "worse": (case.gain or 0) < 0,
            }
            for case, was, now in zip(cases, before, after, strict=True)
        ],
    }


def _run(run: CaseRun, results: EvaluationResults) -> dict[str, object]:
    failed = run.status == "failed"
    return {
        "case": run.case or f"run {run.id}",
        "repeat": run.repeat,
        "excerpt": excerpt(run.output),
        "eligible": run.eligible,
        "input": _shown(run.input),
        "reference": None if run.reference in (None, {}) else _shown(run.reference),
        "output": _shown((run.error or "") if failed else run.output),
        "failed": failed,
        "observations": [
            {
                "gauge": name,
                "result": rounded(found.score, None) if found.status == "scored" else found.status.replace("_", " "),
                "tone": _tone(found.status, results.passed(name, found)),
                "reason": _cut(found.reason),
            }
            for name, found in run.observations.items()
        ],
    }


def _tone(status: str, passed: bool | None) -> str:
    return "open" if status != "scored" and passed is not False else TONES[passed]


def _shown(value: JSON) -> SafeString:
    if messages_in(value):
        return conversation_html(value, "", REPORT)
    if holds_conversation(value):
        fields = ((_cut(name), _shown(part)) for name, part in islice(value.items(), MOST_FIELDS))
        rest = _shown(dict(islice(value.items(), MOST_FIELDS, None))) if len(value) > MOST_FIELDS else ""
        return format_html("{}{}", format_html_join("", '<p class="soft">{}</p>{}', fields), rest)
    return format_html("<pre>{}</pre>", _cut(value))


def _cut(value: JSON) -> str:
    text = as_text(value)
    if len(text) <= MOST_CHARACTERS:
        return text
    return f"{text[:MOST_CHARACTERS]}\n[Cut here: {MOST_CHARACTERS:,} of {len(text):,} characters are shown.]"
