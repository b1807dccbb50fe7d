"""Programs and their versions: what changed from one to the next, and how each has scored."""

from typing import Any

from gauges.choosing import applies
from gauges.core.config_file import to_toml
from gauges.models import Blob, Gauge
from runs.models import Program, ProgramVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import gauge_reading, listed_gauges
from runs.results.run_search import run_counts
from runs.results.scopes import RunScope

MOST_FILES, MOST_BYTES = 20, 300_000


def program_names(gauge: Gauge | None = None) -> list[str]:
    names = Program.objects.order_by("name").values_list("name", flat=True)
    return [name for name in names if gauge is None or applies(gauge, name)]


def scores_by_version(program: Program, versions: list[ProgramVersion]) -> dict[str, Any]:
    """A row for each gauge with a score, and a column for each version with a run."""
    snapshot = Snapshot()
    counts = run_counts(snapshot)
    columns = [version for version in versions if version.pk in counts]
    rows = [
        (gauge.name, [gauge_reading(snapshot, gauge, RunScope((version.pk,))) for version in columns])
        for gauge in listed_gauges(program.name)
    ]
    return {
        "columns": [(version, *counts[version.pk]) for version in columns],
        "rows": [(name, readings) for name, readings in rows if any(each.n or each.judge_errors for each in readings)],
    }


def changed_texts(name: str, old: ProgramVersion, new: ProgramVersion) -> list[tuple[str, str, str]]:
    """A title, the old text and the new, for the declaration and for each file that differs."""
    paths = [path for path in sorted({*old.files, *new.files}) if old.files.get(path) != new.files.get(path)]
    before, after = _texts(name, old, paths[:MOST_FILES]), _texts(name, new, paths[:MOST_FILES])
    return [(title, text, after[title]) for title, text in before.items() if text != after[title]]


def _texts(name: str, version: ProgramVersion, paths: list[str]) -> dict[str, str]:
    files = Blob.fetch({path: version.files[path] for path in paths if path in version.files})
    texts = {"Declaration": to_toml(("programs", name), version.declaration)}
    for path in paths:
        content = files.get(path, b"")
        is_shown = len(content) <= MOST_BYTES and b"\0" not in content
        texts[path] = content.decode(errors="replace") if is_shown else f"{len(content):,} bytes, {version.files[path]}"
    return texts
