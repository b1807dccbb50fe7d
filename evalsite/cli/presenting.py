"""An evaluation, a run and a gauge's reading as text. Import it once the store is open."""

import numpy as np

from evalsite.cli.printing import print_table, shortened, tell
from gauges.core.decision import Status
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.stats.reading import case_rates, repeat_means
from gauges.core.wording import counted
from gauges.metric_versions import defects_of
from runs.models import Evaluation, Run
from runs.reports import wording
from runs.results.arrays.frame import Frame
from runs.results.evaluations import show
from runs.results.grouping import group_cases
from runs.results.runs import latest_observations

LONGEST_REASON, LONGEST_OUTPUT = 300, 2000


def print_evaluation(evaluation: Evaluation, group_by: str | None = None) -> None:
    frame, shown = Frame(evaluation), show(evaluation, group_by)
    readings = {name: found for name, found in shown["gauges"].items() if wording.worth_showing(name, found)}
    tell(wording.title(evaluation), bold=True)
    protocol = f" · protocol {evaluation.protocol['fingerprint'][:12]}" if evaluation.protocol else ""
    tell(wording.extent(evaluation) + protocol)
    tell()
    print_table(
        ("gauge", "mean", "95% interval", "passes", "bar", "runs"),
        ([name, *_reading_cells(name, found)] for name, found in readings.items()),
    )
    notes = [f"{name}: {wording.bar_text(found['bar'])}" for name, found in readings.items() if found["bar"]]
    judged = [name for name in readings if name not in BUILT_IN]
    if not judged:
        notes.append("No gauge judged these outputs. Declare one in a .gauges file, or name a metric with --metric.")
    if evaluation.repeats > 1:
        notes += [_repeats_text(frame, name) for name in judged if readings[name]["n"]]
    notes += _first_errors(frame, readings)
    notes += [
        f"Known defect of {name}: {found.text}" for name in judged for found in defects_of(frame.gauge(name).version)
    ]
    notes += [f"Warning: {text}" for text in evaluation.warnings]
    print_notes(notes)
    if group_by:
        _print_groups(frame, shown["groups"], group_by, judged or list(readings))


def print_notes(notes: list[str]) -> None:
    if notes:
        tell()
    for note in notes:
        tell(note)


def _reading_cells(name: str, reading: dict[str, JSON]) -> list[str]:
    return [
        wording.mean_text(name, reading),
        interval_text(reading["interval"]),
        wording.passes_text(reading),
        reading["bar"]["state"] if reading["bar"] else "",
        wording.scored_text(reading),
    ]


def _repeats_text(frame: Frame, name: str) -> str:
    sample, interval = frame.sample(name), frame.reading(name).interval
    means = ", ".join(rounded(mean, interval) for mean in repeat_means(sample))
    return f"{name} by repeat: {means} · {counted(int(case_rates(sample).flaky.sum()), 'flaky case')}"


def _first_errors(frame: Frame, readings: dict[str, JSON]) -> list[str]:
    """A count of errors says little without one of them to read."""
    found = {}
    for name, reading in readings.items():
        if reading["program_errors"] and "program" not in found:
            run = _first_run(frame, name, Status.PROGRAM_ERROR)
            found["program"] = f"First program error, on {run.scenario or run.pk}: {_gist(run.error)}"
        if reading["judge_errors"]:
            run = _first_run(frame, name, Status.JUDGE_ERROR)
            reason = latest_observations([run.pk], [frame.gauge(name).version_id])[run.pk][name].reason
            found[f"gauge {name}"] = f"First judge error of {name}, on {run.scenario or run.pk}: {_gist(reason)}"
    return list(found.values())


def _first_run(frame: Frame, name: str, status: Status) -> Run:
    return Run.objects.only("scenario", "error").get(pk=frame.run_ids[np.argmax(frame.sample(name).having(status))])


def _gist(reason: str) -> str:
    return shortened(reason, LONGEST_REASON)


def _print_groups(frame: Frame, groups: list[dict[str, JSON]], path: str, names: list[str]) -> None:
    from runs.results.stuck_groups import stuck_groups

    grouping = group_cases(frame, path)
    for name in names:
        tell()
        tell(f"{name} by {grouping.path}", bold=True)
        direction = -1 if frame.gauge(name).spec.lower_is_better else 1
        means = [group["gauges"][name]["mean"] for group in groups]
        order = np.argsort([-np.inf if mean is None else direction * mean for mean in means], kind="stable")
        print_table(
            ("group", "cases", "mean", "95% interval", "passes", "bar", "runs"),
            (
                [
                    wording.value_text(group["value"]),
                    f"{group['cases']:,}",
                    *_reading_cells(name, group["gauges"][name]),
                ]
                for group in (groups[at] for at in order)
            ),
        )
        print_notes(
            [
                f"{shortened(wording.value_text(grouping.values[found.group]))} is pinned, "
                f"and the {found.pinned.blame} is at fault. {found.pinned.text}"
                for found in stuck_groups(frame, name, grouping)
            ]
        )


def gauge_line(name: str, reading: dict[str, JSON]) -> str:
    """Scripts read the start of this line, so its mean always has four decimals."""
    parts = [
        "no data" if reading["mean"] is None else f"mean {reading['mean']:.4f}",
        f"N={reading['n']} ({reading['regen']} regen · {reading['live']} live)",
    ]
    if reading["passes"] is not None:
        parts.append(f"passes={reading['passes']}")
    if reading["interval"]:
        parts.append(f"95% interval {interval_text(reading['interval'])}")
    if reading["n"] or name not in BUILT_IN:
        parts += wording.shortfalls(reading)
    if bar := reading["bar"]:
        parts.append(f"{bar['text']}: {bar['state']}")
    return f"{name}: {' · '.join(parts)}"


def result_text(observation: dict[str, JSON]) -> str:
    if observation["status"] != "scored":
        return observation["status"].replace("_", " ")
    return rounded(observation["score"], None) if observation["ok"] is None else "pass" if observation["ok"] else "fail"


def print_run(run: dict[str, JSON]) -> None:
    latency = "" if run["latency_ms"] is None else f" in {rounded(run['latency_ms'], None)} ms"
    tell(f"Run {run['id']}: {run['program']} {run['status']}{latency}", bold=True)
    tell(shortened(run["error"] or as_text(run["output"]), LONGEST_OUTPUT))
    if run["observations"]:
        tell()
    print_table(
        ("gauge", "result", "score", "reason"),
        (
            [name, result_text(found), "" if found["ok"] is None else rounded(found["score"], None), found["reason"]]
            for name, found in run["observations"].items()
        ),
    )
