"""How each program on a dataset compares with its baseline."""

from functools import lru_cache

from runs.comparisons.comparison import compare_evaluations
from runs.models import Evaluation
from runs.results.overview import DatasetSection, ProgramRow


def verdicts_against_baseline(section: DatasetSection, row: ProgramRow) -> dict[str, str]:
    """The gauges on which it is an improvement or a regression. The model may differ, since that is often the point."""
    if (baseline := section.baseline) is None or row.is_baseline:
        return {}
    state = tuple((each.uid, each.revision, str(each.summary)) for each in (baseline, row.evaluation))
    verdicts = _verdicts(baseline, row.evaluation, state)
    return {
        name: verdict
        for name, verdict in verdicts.items()
        if name in row.standings and row.standings[name].evaluation == row.evaluation.pk
    }


@lru_cache(maxsize=1024)
def _verdicts(baseline: Evaluation, candidate: Evaluation, state: object) -> dict[str, str]:
    """`state` changes whenever the evidence of either does. A gain that is owed to the baseline's errors is none."""
    found = compare_evaluations(baseline, candidate, vary_model=True)
    better = [name for name in found.having("improvement") if name not in found.hinges_on_errors]
    verdicts = dict.fromkeys(better, "improvement") | dict.fromkeys(found.having("regression"), "regression")
    return {name: verdict for name, verdict in verdicts.items() if found.binds(name)}
