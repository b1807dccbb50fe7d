"""How each program on a dataset compares with its baseline."""

from dataclasses import dataclass
from functools import lru_cache

from runs.comparisons.comparison import compare_evaluations
from runs.models import Evaluation
from runs.results.overview import DatasetSection, ProgramRow


@dataclass(frozen=True)
class Verdict:
    """An improvement or a regression of `evaluation`. `without_errors` is the other state, if errors decide it."""

    state: str
    evaluation: Evaluation
    without_errors: str | None


def verdicts_against_baseline(section: DatasetSection, row: ProgramRow) -> dict[str, Verdict]:
    """By gauge, for the evaluation that its standing is on. They go by the cases that both have, on any model."""
    verdicts = {}
    for name, standing in row.standings.items():
        if verdict := (_against_baseline(section, row, row.evaluations[standing.evaluation or 0]) or {}).get(name):
            verdicts[name] = verdict
    return verdicts


def is_comparable(section: DatasetSection, row: ProgramRow) -> bool:
    return any(_against_baseline(section, row, each) is not None for each in row.evaluations.values())


def _against_baseline(section: DatasetSection, row: ProgramRow, candidate: Evaluation) -> dict[str, Verdict] | None:
    if (baseline := section.baseline) is None or row.is_baseline or candidate == baseline:
        return {}
    state = tuple((each.uid, each.revision, str(each.summary)) for each in (baseline, candidate))
    return _verdicts(baseline, candidate, state)


@lru_cache(maxsize=1024)
def _verdicts(baseline: Evaluation, candidate: Evaluation, state: object) -> dict[str, Verdict] | None:
    """`state` changes whenever the evidence of either does. A gain that is owed to the baseline's errors is none."""
    found = compare_evaluations(baseline, candidate, vary_model=True, shared_cases=True)
    if not found.comparable:
        return None
    verdicts = {}
    for name, difference in found.binding.items():
        other = difference.without_errors.state if difference.hinges_on_errors and difference.without_errors else None
        if found.fell_on_its_bar(name) and difference.verdict != "regression":
            verdicts[name] = Verdict("regression", candidate, None)
        elif difference.verdict == "regression" or (difference.verdict == "improvement" and not other):
            verdicts[name] = Verdict(difference.verdict, candidate, other)
    return verdicts
