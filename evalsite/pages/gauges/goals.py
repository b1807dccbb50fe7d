"""What someone may want a gauge to tell them, and the judge that each goal leads to.

A goal is not stored: it follows from the form's `kind` and `check`, which the page sets when a goal is chosen.
"""

import re
from dataclasses import dataclass

from gauges.core.errors import Refused
from gauges.core.metrics.common import IS_TRUE
from gauges.core.wording import quoted
from runs.results.paths import Paths

COMMON, CORRECT = "common", "correct"
EXACT, ASKED, OWN = "By an exact rule, free", "By a model's opinion, paid", "By your own means"
ID_LIST = re.compile(r"ids$|relevant|retrieved|qrels", re.IGNORECASE)


@dataclass(frozen=True)
class Goal:
    """`checks` are the common checks that serve it, the usual one first."""

    key: str
    group: str
    title: str
    kind: str
    help: str
    checks: tuple[str, ...] = ()


def _exact(key: str, title: str, help: str, *checks: str) -> Goal:
    return Goal(key, EXACT, title, COMMON, help, checks)


GOALS = (
    _exact("match", "The answer matches a reference", "For short answers.", "equals", "contains", "choice"),
    _exact("class", "It picks the right class", "Gives macro-F1 and a confusion matrix.", "label_full_stop", "label"),
    _exact("number", "It gives the right number", "The number may stand in a sentence.", "number", "number_comma"),
    _exact(
        "retrieval",
        "Retrieval found the right documents",
        "Both fields list ids. The score is the share of the relevant ids that were found.",
        "retrieval",
    ),
    _exact(
        "tools",
        "The agent called the right tools",
        "It reads the run's steps. Name a field other than output only if that holds the conversation or the calls.",
        *("tool_calls", "tool_names", "tool_calls_ordered", "tool_calls_exact", "no_tool_errors"),
    ),
    _exact("json", "The output is valid JSON", "It needs no reference.", "json"),
    _exact("verdict", "A field already says if it passed", "For runs that were graded elsewhere.", IS_TRUE),
    Goal("metric", EXACT, "Several checks pass, by a metric", "metric", "Repeatable, but a proxy: audit it."),
    Goal("correct", ASKED, "The answer means the same as a reference", CORRECT, "For answers in free words."),
    Goal("faithful", ASKED, "The answer keeps to its sources", "claims", "Each claim is held against the passages."),
    Goal("rubric", ASKED, "The answer meets my rubric", "rubric", "A model says which of your criteria are met."),
    Goal("prompt", ASKED, "A model answers my own question", "prompt", "Quickest to write, and easiest to please."),
    Goal("typed", ASKED, "A model fills in typed fields", "coerce", "A judge that evalsite.toml declares."),
    Goal("script", OWN, "My own script decides", "exec", "Unlike a model, a script cannot be talked round."),
    Goal("labels", OWN, "I have labels in a file", "labels", "A label is about the case, whatever the output."),
    Goal("review", OWN, "I will label by hand", "review", "Your labels show how far to trust the other judges."),
)


def goal_named(key: str) -> Goal:
    if goal := next((goal for goal in GOALS if goal.key == key), None):
        return goal
    raise Refused(f"There is no goal {quoted(key)}. Choose from {', '.join(goal.key for goal in GOALS)}.")


def goal_of(kind: str, check: str) -> Goal:
    of_kind = [goal for goal in GOALS if goal.kind == kind] or list(GOALS)
    return next((goal for goal in of_kind if check in goal.checks), of_kind[0])


def likely_fields(goal: Goal, paths: Paths) -> dict[str, str]:
    """The output's field and the reference's that a goal would compare, going by their names."""
    wants_ids = goal.key == "retrieval"
    fitting = [path for path in paths.references if bool(ID_LIST.search(path)) == wants_ids]
    reference = next(iter(fitting or paths.references), "")
    outputs = [path for path in paths.output if path.startswith("output.")]
    likely = [path for path in outputs if path.partition(".")[2] == reference.partition(".")[2]]
    if wants_ids:
        likely += filter(ID_LIST.search, outputs)
    return {
        "candidate": likely[0] if likely and goal.key not in ("tools", "json") else "output",
        "reference": reference,
    }
