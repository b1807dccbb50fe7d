"""An evaluation's headline, model, cost and bars in a few words."""

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.reading import Reading
from gauges.core.wording import and_more, counted, dollars, spent_text
from runs.models import Evaluation
from runs.reports.units import unit_for
from runs.results.evaluation_results import EvaluationResults
from runs.results.evaluations import listed_spend
from runs.results.totals import models_of


def headline(results: EvaluationResults) -> str:
    """What must be read before the numbers, if they say nothing about any output. Otherwise it is empty."""
    evaluation, readings = results.evaluation, results.readings
    if evaluation.is_scoring or evaluation.is_open or not evaluation.done:
        return ""
    # A built-in gauge counts every program error.
    if any(readings[name].program_errors == evaluation.done for name in readings if name in BUILT_IN):
        return f"Every run crashed: {counted(evaluation.done, 'program error')}, and no output."
    if not results.judged_gauges or (evaluation.is_finished and not any(readings[n].n for n in results.judged_gauges)):
        return "No gauge judged these outputs, so nothing here says how good they are."
    return ""


def model_text(evaluation: Evaluation) -> str:
    if models := models_of(evaluation):
        return models[0] + and_more(len(models) - 1)
    if evaluation.is_scoring:
        return ""
    return "recorded" if evaluation.replays else "unknown" if evaluation.may_call_model else "none"


def cost_text(evaluation: Evaluation) -> str:
    """What the program and the judges spent together."""
    spend = listed_spend(evaluation)
    if spend.unknown_calls:
        return spent_text(evaluation.spent, spend.unknown_calls)
    if spend.program is not None:
        return dollars(spend.program + spend.judges)
    return f"{dollars(spend.judges)} + unknown" if spend.judges else "unknown"


def bar_text(name: str, reading: Reading) -> str:
    """The bar's state, with the number and the interval that it judges unless those are the mean's."""
    if (bar := reading.bar) is None:
        return ""
    if not reading.bar_is_apart:
        return bar.state
    subject, number, interval = bar_figures(name, reading)
    return f"{subject} {number} {bar.state} ({interval})"


def bar_figures(name: str, reading: Reading) -> tuple[str, str, str]:
    """What the bar is about, with its value and its interval in the unit of the mean."""
    bar, unit = reading.bar, unit_for(name, reading.mean)
    assert bar
    return bar.text.split()[0], unit.number(bar.value, bar.interval), unit.interval(bar.interval)
