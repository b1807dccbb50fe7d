"""HTML reports: one file each, with no script and nothing to fetch."""

import numpy as np
from django.conf import settings
from django.template.loader import render_to_string

from gauges.core.decision import Status
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.stats.sample import Ints
from gauges.metric_versions import defects_of
from runs.comparisons.comparison import Comparison
from runs.models import Evaluation, Run
from runs.reports import wording
from runs.results.arrays.frame import Frame
from runs.results.evaluations import show
from runs.results.runs import latest_observations

MOST_RUNS, MOST_PAIRS, MOST_GROUPS, MOST_CHARACTERS = 200, 50, 200, 2000


def evaluation_report(evaluation: Evaluation, group_by: str | None = None) -> str:
    frame, shown = Frame(evaluation), show(evaluation, group_by)
    names = [name for name, reading in shown["gauges"].items() if wording.worth_showing(name, reading)]
    judged = [name for name in names if name not in BUILT_IN]
    slots = _worst_first(frame, judged)
    context: dict[str, object] = {
        "title": wording.title(evaluation),
        "side": _side(frame),
        "readings": [_reading(name, shown["gauges"][name]) for name in names],
        "group_by": group_by,
        "group_gauges": judged or names,
        "group_count": len(shown["groups"]),
        "groups": [
            {
                "value": _cut(wording.value_text(group["value"])),
                "cases": group["cases"],
                "readings": [_reading(name, group["gauges"][name]) for name in judged or names],
            }
            for group in shown["groups"][:MOST_GROUPS]
        ],
        "run_count": len(slots),
        "runs": _runs(frame, slots[:MOST_RUNS]),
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
        "columns": wording.DIFFERENCE_COLUMNS,
        "rows": [wording.difference_cells(name, found) for name, found in comparison.gauges.items()],
        "gauges": [_moved(comparison, name) for name in comparison.gauges if comparison.binds(name)],
    }
    return _render("comparison", context)


def _render(name: str, context: dict[str, object]) -> str:
    return render_to_string(f"reports/{name}.html", context | {"version": settings.VERSION})


def _side(frame: Frame) -> dict[str, object]:
    evaluation = frame.evaluation
    parts = {name: part for name, part in evaluation.protocol.items() if isinstance(part, dict)}
    return {
        "evaluation": evaluation,
        "title": wording.title(evaluation),
        "extent": wording.extent(evaluation),
        "defects": [(name, found.text) for name, use in frame.gauges.items() for found in defects_of(use.version)],
        "protocol": [
            (name, part["fingerprint"], as_text({key: value for key, value in part.items() if key != "fingerprint"}))
            for name, part in parts.items()
        ],
    }


def _reading(name: str, reading: dict[str, JSON]) -> dict[str, object]:
    interval, bar = reading["interval"], reading["bar"]
    drawn = name not in BUILT_IN and interval and interval[0] >= 0 and interval[1] <= 1
    return {
        "name": name,
        "mean": wording.mean_text(name, reading),
        "interval": interval_text(interval),
        "passes": wording.passes_text(reading),
        "scored": wording.scored_text(reading),
        "lower_is_better": reading["lower_is_better"],
        "state": bar and bar["state"],
        "bar": bar and wording.bar_text(bar),
        "marks": drawn and [f"{100 * value:.1f}" for value in (interval[0], reading["mean"], interval[1])],
    }


def _worst_first(frame: Frame, names: list[str]) -> Ints:
    """Runs with an error on any gauge, then the rest by the first gauge's score."""
    erred, goodness = np.zeros(len(frame.rows), bool), np.zeros(len(frame.rows))
    for name in reversed(names):
        sample = frame.sample(name)
        erred |= sample.having(Status.JUDGE_ERROR) | sample.having(Status.PROGRAM_ERROR)
        goodness = -sample.score if frame.gauge(name).spec.lower_is_better else sample.score
    order = np.lexsort((goodness, ~erred))
    return order[frame.run_ids[order] > 0]


def _moved(comparison: Comparison, name: str) -> dict[str, object]:
    """The cases that got worse, then those that got better, each with the largest change first."""
    found, old, new = comparison.gauges[name], comparison.baseline, comparison.candidate
    gains = -found.deltas if new.gauge(name).spec.lower_is_better else found.deltas
    chosen = np.lexsort((-np.abs(gains), gains > 0))
    chosen = chosen[np.abs(gains[chosen]) > 1e-9][:MOST_PAIRS]
    units = found.units[chosen]
    partners = np.array([np.argmax(comparison.pairing.partner == unit) for unit in units], np.int64)
    before, after = _runs(old, np.searchsorted(old.unit, partners)), _runs(new, np.searchsorted(new.unit, units))
    return {
        "name": name,
        "notes": found.notes,
        "readings": [_reading(name, side.reading(name).to_json()) for side in (old, new)],
        "broke": wording.some_of(comparison.case_keys(found.broke), len(found.broke), MOST_RUNS),
        "count": found.wins + found.losses,
        "pairs": [
            {"before": was, "after": now, "change": f"{delta:+.3g}", "worse": gain < 0}
            for was, now, delta, gain in zip(before, after, found.deltas[chosen], gains[chosen], strict=True)
        ],
    }


def _runs(frame: Frame, slots: Ints) -> list[dict[str, object]]:
    ids = frame.run_ids[slots].tolist()
    observations = latest_observations(ids, [use.version_id for use in frame.gauges.values()])
    shown: dict[int, dict[str, object]] = {}
    for run in Run.objects.filter(id__in=ids).select_related("case").defer("log").iterator(10):
        record = run.record()
        shown[run.pk] = {
            "case": run.scenario or f"run {run.pk}",
            "excerpt": run.excerpt,
            "eligible": run.eligible,
            "input": _cut(record.input),
            "reference": _cut(record.reference) if record.reference else None,
            "output": _cut(run.error if run.failed else run.output),
            "failed": run.failed,
            "observations": [
                {
                    "gauge": name,
                    "result": found.outcome.replace("_", " ") if found.status else rounded(found.score, None),
                    "tone": "bad" if found.ok is False else "open" if found.status else "good" if found.ok else "",
                    "reason": _cut(found.reason),
                }
                for name, found in observations[run.pk].items()
            ],
        }
    return [shown[id] | {"repeat": repeat} for id, repeat in zip(ids, frame.repeat[slots].tolist(), strict=True)]


def _cut(value: JSON) -> str:
    text = as_text(value)
    if len(text) <= MOST_CHARACTERS:
        return text
    return f"{text[:MOST_CHARACTERS]}\n[Cut here: {MOST_CHARACTERS:,} of {len(text):,} characters are shown.]"
