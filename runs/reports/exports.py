"""What can be exported, and as what. A refusal comes from the call itself, before any chunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gauges.core.errors import Refused
from runs.comparisons.comparison import Comparison
from runs.models import DatasetVersion, Evaluation
from runs.reports.bundles import bundle_lines
from runs.reports.html import comparison_report, evaluation_report
from runs.reports.rows import case_lines, run_lines

FORMATS = ("jsonl", "csv", "html", "bundle")
DATASET_FORMATS = ("jsonl", "csv")
CONTENT_TYPES = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "bundle": "application/x-ndjson",
}
CHUNK_CHARACTERS = 1 << 16


@dataclass(frozen=True)
class Export:
    file_name: str
    content_type: str
    chunks: Iterator[bytes]


def export_evaluation(
    evaluation: Evaluation, format: str = "jsonl", *, group_by: str | None = None, gauge: str | None = None
) -> Export:
    """`group_by` adds a table of groups to an HTML report, whose order and failed cases go by `gauge`."""
    _require_format(format, FORMATS, "An evaluation")
    texts: Iterable[str]
    if format == "html":
        texts = [evaluation_report(evaluation, group_by, gauge)]
    elif format == "bundle":
        texts = bundle_lines(evaluation)
    else:
        texts = run_lines(evaluation, format)
    return _export(f"evaluation-{evaluation.pk}", format, texts)


def export_dataset(version: DatasetVersion, format: str = "jsonl") -> Export:
    _require_format(format, DATASET_FORMATS, "A dataset")
    return _export(f"{version.dataset.name}-v{version.number}", format, case_lines(version, format))


def export_comparison(comparison: Comparison) -> Export:
    name = f"comparison-{comparison.baseline.evaluation.pk}-{comparison.candidate.evaluation.pk}"
    return _export(name, "html", [comparison_report(comparison)])


def _require_format(format: str, known: tuple[str, ...], subject: str) -> None:
    if format not in known:
        raise Refused(f"{subject} exports as {', '.join(known)}, not as {format}.", field="format")


def _export(name: str, format: str, texts: Iterable[str]) -> Export:
    return Export(f"{name}.{format}", CONTENT_TYPES[format], _chunks(texts))


def _chunks(texts: Iterable[str]) -> Iterator[bytes]:
    waiting, size = [], 0
    for text in texts:
        waiting.append(text.encode(errors="backslashreplace"))
        if (size := size + len(text)) >= CHUNK_CHARACTERS:
            yield b"".join(waiting)
            waiting, size = [], 0
    yield b"".join(waiting)
