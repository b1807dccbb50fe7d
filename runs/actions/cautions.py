"""Warnings that an evaluation's numbers may not mean what they seem to."""

import json
from collections.abc import Iterable, Iterator

from django.conf import settings
from django.db.models import QuerySet

from gauges.core import sourcefiles
from gauges.core.jsontext import JSON
from gauges.database import raw_rows
from gauges.models import Blob, GaugeVersion
from runs.datasets.labelled import moved_since
from runs.models import Case, DatasetVersion, ProgramVersion
from runs.programs.added_outputs import unanswered
from runs.programs.launch import config_of
from runs.programs.prompt_slips import prompt_slips

# Shorter texts, such as a label, belong in a program.
SHORTEST_TEXT, FEWEST_WORDS, NAMED_CASES = 20, 4, 5


def cautions(
    program: ProgramVersion,
    cases: QuerySet[Case],
    gauges: Iterable[GaugeVersion],
    optimizing: bool,
    first: int | None = None,
) -> Iterator[str]:
    """With `first`, only that many cases are looked for in the program's files."""
    declared = config_of(program)
    if declared.kind == "prompt":
        yield from prompt_slips(declared, cases.values_list("version__fields", flat=True).first() or ())
    yield from unanswered(program, cases)
    if optimizing:
        yield "An optimizer is reading these scores, so these cases no longer measure how the program generalises."
    if (declared.recorded or "").startswith("reference."):
        yield f"The recorded outputs are the cases' own references ({declared.recorded})."
    yield from self_judging(program, gauges)
    if declared.recorded is None:
        corpus = sourcefiles.matching(settings.WORKSPACE, declared.corpus)
        own = {path: digest for path, digest in program.files.items() if path not in corpus}
        texts = [content.decode(errors="replace") for content in Blob.fetch(own).values()]
        if seen := _seen("\n".join([*texts, *_texts(program.declaration)]), cases[:first]):
            named = ", ".join(seen[:NAMED_CASES]) + (", …" if len(seen) > NAMED_CASES else "")
            count = f"{'at least ' * bool(first)}{len(seen):,}"
            warning = f"The program has seen the answers: its files hold the text of {count} cases ({named})."
            has_documents = any(not path.endswith(".py") for path in own)
            yield warning + " List any documents that it only searches under `corpus` in evalsite.toml." * has_documents


def moved_labels(dataset: DatasetVersion, gauges: Iterable[GaugeVersion]) -> Iterator[str]:
    for gauge in gauges:
        if then := moved_since(gauge, dataset):
            yield (
                f"The labels of gauge {gauge.spec.name} go by id, and most of their ids have other inputs than in "
                f"version {then.number} of {dataset.dataset.name}. If the rows were reordered, its scores are wrong."
            )


def self_judging(program: ProgramVersion, gauges: Iterable[GaugeVersion]) -> Iterator[str]:
    for gauge in gauges:
        if gauge.model and gauge.model == program.declaration.get("model"):
            yield f"Gauge {gauge.spec.name} has {gauge.model} judge its own outputs, which it may favour."


def _seen(source: str, cases: QuerySet[Case]) -> list[str]:
    words = set(source.split())

    def appears(text: str) -> bool:
        # Looking its inner words up first spares nearly every text the search of the whole source.
        inner = text.split(maxsplit=FEWEST_WORDS)[1 : FEWEST_WORDS - 1]
        if len(text) < SHORTEST_TEXT or not all(word in words for word in inner if word.isascii() and word.isalnum()):
            return False
        return (len(inner) > 1 or not text.isascii()) and (text in source or json.dumps(text)[1:-1] in source)

    return [
        key
        for rows in raw_rows(cases.values_list("key", "input", "reference"), chunk=2000)
        for key, input, reference in rows
        if any(map(appears, _texts(json.loads(f"[{input},{reference}]"))))
    ]


def _texts(value: JSON) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting.extend(value.values() if isinstance(value, dict) else value)
