"""An evaluation's runs: where they come from, the worst of them, and all of them as a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from evalsite.client.transport import Transport

Row = dict[str, Any]
RUNS_PER_PAGE = 1000
OPENED = ("input", "output", "reference", "meta")
LEDGER = ("status", "error", "eligible", "model", "latency_ms", "spend")


class Runs(Protocol):
    def read(self, failed_on: str | None = None) -> Iterator[Row]:
        """In the dataset's order. With a gauge's name, only those of the cases that failed on it."""


@dataclass(frozen=True)
class HeldRuns:
    """`failed` has the ids of the cases that failed, by gauge."""

    rows: list[Row]
    failed: dict[str, list[str]]

    def read(self, failed_on: str | None = None) -> Iterator[Row]:
        cases = set(self.failed[failed_on]) if failed_on else None
        return (row for row in self.rows if cases is None or row["case"] in cases)


@dataclass(frozen=True)
class ServedRuns:
    transport: Transport
    evaluation: int

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle must not hold the token."""
        return _served, (self.transport.url, self.evaluation)

    def read(self, failed_on: str | None = None) -> Iterator[Row]:
        offset, only = 0, "failed" if failed_on else None
        while offset is not None:
            page = self.transport.request(
                f"evaluations/{self.evaluation}/runs", limit=RUNS_PER_PAGE, offset=offset, only=only, gauge=failed_on
            )
            yield from page["items"]
            offset = page["next_offset"]


def _served(url: str, evaluation: int) -> ServedRuns:
    return ServedRuns(Transport(url, None, 60), evaluation)


def score_of(row: Row, gauge: str) -> float | None:
    """A built-in gauge has no observation: it is read from the ledger."""
    if gauge == "std.tokens":
        return row["usage"] and sum(row["usage"][part] or 0 for part in ("input_tokens", "output_tokens"))
    if column := {"std.latency": "latency_ms", "std.spend": "spend"}.get(gauge):
        return row[column]
    return row["observations"].get(gauge, {}).get("score")


def worst_cases(runs: Runs, gauge: str, *, lower_is_better: bool, unjudged: bool) -> list[Row]:
    """The worst run of each case that failed, errors first. With `unjudged`, judge errors count too."""

    def erred(row: Row) -> bool:
        return bool(row["error"]) or row["observations"].get(gauge, {}).get("status") == "judge_error"

    def goodness(row: Row) -> tuple[bool, float]:
        return not erred(row), (score_of(row, gauge) or 0) * (-1 if lower_is_better else 1)

    worst: dict[str, Row] = {}
    for row in sorted([*runs.read(gauge), *filter(erred, runs.read() if unjudged else ())], key=goodness):
        worst.setdefault(row["case"], row)
    return list(worst.values())


def as_frame(rows: list[Row], gauges: list[str]) -> Any:
    try:
        import pandas
    except ImportError:
        raise ImportError(
            "to_pandas() needs pandas: pip install pandas. rows() gives the same runs without it."
        ) from None
    flat = [_flat(row, gauges) for row in rows]
    # A part's columns stay together, although a run that failed lacks those of the output.
    groups = ["case", "repeat", *OPENED]
    found = dict.fromkeys(column for row in flat for column in row)
    if any(column.startswith("output.") for column in found) and all(row.get("output") is None for row in flat):
        found.pop("output", None)
    place = {column: groups.index(root) for column in found if (root := column.partition(".")[0]) in groups}
    return pandas.DataFrame(
        flat, columns=sorted(found or groups[:2], key=lambda column: place.get(column, len(groups)))
    )


def _flat(row: Row, gauges: list[str]) -> Row:
    flat = {"case": row["case"], "repeat": row["repeat"]}
    for part in OPENED:
        value = row[part]
        flat |= {f"{part}.{key}": item for key, item in value.items()} if isinstance(value, dict) else {part: value}
    for gauge in gauges:
        found = row["observations"].get(gauge, {})
        flat |= {f"{gauge}.{column}": found.get(column) for column in ("score", "ok", "status", "reason")}
    return flat | {column: row[column] for column in LEDGER} | (row["usage"] or {}) | {"run": row["id"]}
