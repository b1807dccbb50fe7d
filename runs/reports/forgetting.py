"""The sentences about forgetting that the command and the page share."""

from gauges.core.config import RetentionConfig
from gauges.core.wording import counted, series
from runs.results.forgetting import ForgetCount

MOST_LISTED = 20


def count_sentence(count: ForgetCount) -> str:
    """Such as "3 live runs of triage, with 6 observations and 1 label"."""
    parts = (
        (count.earlier_attempts, "earlier attempt"),
        (count.observations, "observation"),
        (count.labels, "label"),
        (count.playground_cases, "playground case"),
    )
    sentence = counted(count.runs, "live run")
    if count.programs:
        sentence += f" of {_listed(list(count.programs))}"
    if going := [counted(*part) for part in parts if part[0]]:
        sentence += f", with {_listed(going)}"
    return f"{sentence}, and {counted(count.traces, 'trace')} without a run" if count.traces else sentence


def pins_sentence(count: ForgetCount) -> str:
    """What goes with the pinned runs, if they go."""
    parts = [
        f"{noun}{'s' * (len(numbers) > 1)} {_listed(list(map(str, numbers)))}{where}"
        for noun, numbers, where in (
            ("version", count.pinned_versions, " of the dataset pinned"),
            ("evaluation", count.evaluations, ", whole"),
        )
        if numbers
    ]
    verb = "also deletes" if count.pins else "would also delete"
    them = "it" if len(count.pinned) == 1 else "them"
    return f"Forgetting {them} {verb} {', and '.join(parts)}." if parts else ""


def remains_sentences(*, erases: bool) -> list[str]:
    elsewhere = "Backups, exports and the files that were ingested keep what they hold, and so do a model's providers."
    if erases:
        return [elsewhere]
    postgresql = (
        "PostgreSQL keeps deleted rows in its files until it reuses their room or you run VACUUM FULL, "
        "and in its write-ahead log, its archives and its replicas until those are recycled."
    )
    return [postgresql, elsewhere]


def retention_sentence(rules: RetentionConfig) -> str:
    if not rules.is_on:
        return "Retention is off: live runs are kept until they are forgotten."
    steps = (("lose their content", rules.content_days), ("are removed", rules.runs_days))
    told = [f"{what} after {counted(days, 'day')}" for what, days in steps if days]
    return f"Live runs {', and '.join(told)}. Pinned runs are kept."


def _listed(names: list[str]) -> str:
    if len(names) > MOST_LISTED:
        names = [*names[:MOST_LISTED], f"{len(names) - MOST_LISTED:,} more"]
    return series(names)
