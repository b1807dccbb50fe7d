"""Readings and differences in words, the same in a terminal, a report and a pull request."""

from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.comparison import Difference
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.wording import counted
from runs.models import Evaluation

DIFFERENCE_COLUMNS = ("gauge", "verdict", "baseline", "candidate", "change", "95% interval", "p", "P(better)", "cases")
WAYS = {
    "shared_cases": "Compare only the unchanged cases that both have: add --shared-cases",
    "vary_model": "If the model is what you are testing, say so: add --vary model",
    "rescore": "Judge both by one gauge version, and compare the results: {rescores}",
}


def title(evaluation: Evaluation) -> str:
    program, dataset = evaluation.program_version, evaluation.dataset_version
    if program is None or dataset is None:
        return f"Scoring {evaluation.pk} of past runs"
    split = f", split {evaluation.split}" if evaluation.split else ""
    subject = f"{program.program.name} {program.label} on {dataset.dataset.name} v{dataset.number}{split}"
    return f"Evaluation {evaluation.pk}: {subject}"


def extent(evaluation: Evaluation) -> str:
    parts = [evaluation.status, counted(evaluation.cases, "run" if evaluation.is_scoring else "case")]
    if evaluation.repeats > 1:
        parts.append(counted(evaluation.repeats, "repeat"))
    if evaluation.done < evaluation.total:
        parts.append(f"{evaluation.done:,} of {evaluation.total:,} runs done")
    if evaluation.spent or evaluation.spend_cap is not None:
        cap = "" if evaluation.spend_cap is None else f" of ${evaluation.spend_cap:g}"
        parts.append(f"spent {dollars(evaluation.spent)}{cap} ({dollars(evaluation.judge_spend)} on judges)")
    if evaluation.rescore_of_id:
        parts.append(f"a rescore of {evaluation.rescore_of_id}")
    if evaluation.imported:
        parts.append("from a bundle")
    return " · ".join(parts)


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${rounded(amount, None)}"


def worth_showing(name: str, reading: dict[str, JSON]) -> bool:
    """A built-in gauge that no ledger reports has nothing to say, unless a bar waits for it."""
    return name not in BUILT_IN or bool(reading["n"] or reading["bar"])


def mean_text(name: str, reading: dict[str, JSON]) -> str:
    if reading["mean"] is None:
        return "no data"
    return f"{rounded(reading['mean'], reading['interval'])} {BUILT_IN[name].unit if name in BUILT_IN else ''}".strip()


def passes_text(reading: dict[str, JSON]) -> str:
    return "" if reading["passes"] is None else f"{reading['passes']:,} of {reading['n']:,}"


def shortfalls(reading: dict[str, JSON]) -> list[str]:
    """The runs behind a mean that no judge scored, by cause."""
    errors = [(reading["program_errors"], "program error"), (reading["judge_errors"], "judge error")]
    others = [f"{reading[cause]:,} {cause}" for cause in ("skipped", "ineligible", "pending") if reading[cause]]
    return [counted(count, noun) for count, noun in errors if count] + others


def scored_text(reading: dict[str, JSON]) -> str:
    return ", ".join([f"{reading['n']:,} of {reading['total']:,} scored", *shortfalls(reading)])


def bar_text(bar: dict[str, JSON]) -> str:
    value = "" if bar["value"] is None else f" at {rounded(bar['value'], bar['interval'])}"
    return f"{bar['text']} is {bar['state']}{value}. {bar['explanation']}".strip()


def change_text(difference: Difference) -> str:
    sign = "+" if (difference.delta or 0) > 0 else ""
    return sign + rounded(difference.delta, difference.interval)


def chance_text(chance: float | None) -> str:
    """No finite evidence is certain."""
    if chance is None:
        return "–"
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


def p_text(p_value: float | None) -> str:
    return "–" if p_value is None else "<0.0001" if p_value < 0.0001 else f"{p_value:.3g}"


def difference_cells(name: str, found: Difference) -> list[str]:
    """Under DIFFERENCE_COLUMNS."""
    return [
        name,
        found.verdict,
        rounded(found.baseline_mean, _around(found.baseline_mean, found)),
        rounded(found.candidate_mean, _around(found.candidate_mean, found)),
        change_text(found),
        interval_text(found.interval),
        p_text(found.p_value),
        chance_text(found.p_better),
        f"{found.wins:,} better, {found.losses:,} worse, {found.ties:,} tied",
    ]


def _around(mean: float | None, found: Difference) -> tuple[float, float] | None:
    """Each side's mean is shown as precisely as the change between them."""
    if mean is None or found.interval is None:
        return None
    margin = (found.interval[1] - found.interval[0]) / 2
    return mean - margin, mean + margin


def some_of(names: list[str], count: int, most: int) -> str:
    shown = names[:most]
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")


def value_text(value: JSON) -> str:
    return "(none)" if value is None else as_text(value)
