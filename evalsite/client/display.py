"""An evaluation as text for a terminal or a failed test, and as HTML for a notebook."""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from evalsite.client.rows import Row, score_of
from evalsite.client.transport import ClientError

if TYPE_CHECKING:
    from evalsite.client.results import Evaluation, Reading

SHOWN_CASES, LONGEST_VALUE = 5, 200
COLUMNS = ("Gauge", "Mean", "95% interval", "Runs", "Bar")
GAPS = {
    "program_errors": "program errors",
    "judge_errors": "judge errors",
    "skipped": "skipped",
    "ineligible": "ineligible",
    "pending": "pending",
}
CELL = "text-align:left;vertical-align:top;padding:.25em .6em"
UNITS = {"std.latency": " ms", "std.spend": " USD", "std.tokens": " tokens"}
NO_BAR = (
    "has no bar, so there is nothing to assert. Give a check one, as in "
    'evaluate(…, check="equals", bar=0.9), or a gauge, as in `expect P(ok) at least 0.9`.'
)


def as_text(evaluation: "Evaluation") -> str:
    table = [COLUMNS, *_readings(evaluation)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
    return "\n".join([_title(evaluation), *lines, *_cautions(evaluation), *evaluation.raw.get("notes", [])])


def as_html(evaluation: "Evaluation") -> str:
    """It sets no colour, so that it suits a light and a dark notebook alike."""
    parts = [f"<p><b>{escape(_title(evaluation))}</b></p>"]
    parts += [f"<p>⚠ {escape(text)}</p>" for text in _cautions(evaluation)]
    parts.append(_table(COLUMNS, _readings(evaluation)))
    missed = [name for name, bar in evaluation.bars.items() if not bar.holds]
    for gauge in (missed or [name for name in evaluation.gauges if not name.startswith("std.")])[:1]:
        heading, rows = _worst(evaluation, gauge)
        parts += [f"<p>{escape(heading)}</p>"] * bool(heading)
        if rows:
            columns = ("Case", "Input", "Output", "Reference", gauge)
            parts.append(_table(columns, (list(_case(row, gauge).values()) for row in rows)))
    parts += [f"<p><small>{escape(text)}</small></p>" for text in evaluation.raw.get("notes", [])]
    # The classes keep a notebook from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def bar_failure(evaluation: "Evaluation", *, established: bool) -> str | None:
    """Why the bars do not hold, with the worst cases of each."""
    if not evaluation.bars:
        return f"Evaluation {evaluation.id} {NO_BAR}"
    if evaluation.bars_established if established else evaluation.bars_hold:
        return None
    lines = []
    for gauge, bar in evaluation.bars.items():
        if bar.holds and (bar.state == "established" or not established):
            continue
        value = "" if bar.value is None else f" at {_number(bar.value)}"
        interval = f" ({_interval(bar.raw['interval'])})" if bar.raw.get("interval") else ""
        state = "met, but not established," if bar.holds else bar.state
        lines.append(f"{gauge}: {bar.text} is {state}{value}{interval}. {bar.raw.get('explanation', '')}".strip())
        heading, rows = _worst(evaluation, gauge)
        lines += [heading] * bool(heading)
        for row in rows:
            cells = _case(row, gauge)
            lines.append(f"  case {cells.pop('case')}: {cells.pop('result')}")
            lines += [f"    {label + ':':<11}{text}" for label, text in cells.items() if text]
    return "\n".join([*lines, *_cautions(evaluation), _title(evaluation)])


def _title(evaluation: "Evaluation") -> str:
    raw = evaluation.raw
    subject = f": {raw['program']} v{raw['program_version']} on {raw['dataset']}" if raw.get("program") else ""
    split = f", split {raw['split']}" if raw.get("split") else ""
    repeats = f" × {evaluation.repeats} repeats" if evaluation.repeats > 1 else ""
    cases = f"{evaluation.cases:,} case{'s' * (evaluation.cases != 1)}"
    return f"Evaluation {evaluation.id}{subject}{split} · {cases}{repeats} · {evaluation.status}"


def _cautions(evaluation: "Evaluation") -> Iterator[str]:
    if evaluation.status != "finished":
        yield f"It is {evaluation.status}, so its readings are incomplete. {evaluation.raw.get('reason', '')}".strip()
    if all(name.startswith("std.") for name in evaluation.gauges):
        yield "No gauge judged these outputs."
    yield from evaluation.raw.get("warnings", [])


def _readings(evaluation: "Evaluation") -> Iterator[Sequence[str]]:
    for name, reading in evaluation.gauges.items():
        if reading.n or reading.bar or not name.startswith("std."):
            mean = "–" if reading.mean is None else _number(reading.mean) + UNITS.get(name, "")
            yield name, mean, _interval(reading.interval), _counts(reading), _bar(reading)


def _bar(reading: "Reading") -> str:
    if (bar := reading.bar) is None:
        return ""
    interval = _interval(bar.raw.get("interval"))
    if bar.value is None or (bar.value, interval) == (reading.mean, _interval(reading.interval)):
        return f"{bar.text}: {bar.state}"
    return f"{bar.text}: {bar.state} at {_number(bar.value)} ({interval or 'no interval'})"


def _counts(reading: "Reading") -> str:
    scored = f"{reading.n:,} scored" if reading.passes is None else f"{reading.passes:,} of {reading.n:,} passed"
    gaps = ((count, words) for key, words in GAPS.items() if (count := reading.raw.get(key)))
    return " · ".join([scored, *(f"{count:,} {words.removesuffix('s' * (count == 1))}" for count, words in gaps)])


def _worst(evaluation: "Evaluation", gauge: str) -> tuple[str, list[Row]]:
    try:
        rows = evaluation.worst(gauge)
    except ClientError as fault:
        return f"The cases could not be read. {fault}", []
    which = f"The worst {SHOWN_CASES} of the {len(rows):,} cases" if len(rows) > SHOWN_CASES else "The cases"
    return f"{which} that did not pass {gauge}:" if rows else "", rows[:SHOWN_CASES]


def _case(row: Row, gauge: str) -> dict[str, str]:
    score, found = score_of(row, gauge), row["observations"].get(gauge, {})
    said = [
        "judge error" * (found.get("status") == "judge_error") if score is None else _number(score),
        found.get("reason"),
    ]
    result = f"program error · {row['error']}" if row["error"] else " · ".join(filter(None, said))
    parts = {part: _short(_json(row[part])) for part in ("input", "output", "reference")}
    return {"case": _short(str(row["case"])), **parts, "result": _short(result)}


def _json(value: Any) -> str:
    return "" if value in (None, {}) else json.dumps(value, ensure_ascii=False)


def _short(text: str) -> str:
    line = " ".join(text[: 4 * LONGEST_VALUE].split()).encode(errors="backslashreplace").decode()
    return line if len(line) <= LONGEST_VALUE else f"{line[: LONGEST_VALUE - 1]}…"


def _number(value: float) -> str:
    """Rounding must not turn 0.9996 into a perfect score."""
    text = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:.7g}" if text == "1" else text


def _interval(ends: Sequence[float] | None) -> str:
    return " to ".join(map(_number, ends)) if ends else ""


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "".join(f'<{tag} style="{CELL}">{escape(cell)}</{tag}>' for cell in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    return f"<table><thead><tr>{line('th', columns)}</tr></thead><tbody>{body}</tbody></table>"
