"""Warnings that an evaluation's numbers may not mean what they seem to."""

import json
from collections.abc import Iterable, Iterator
from itertools import accumulate

from django.conf import settings
from django.db.models import QuerySet

from gauges.core import sourcefiles
from gauges.core.jsontext import JSON
from gauges.core.wording import counted
from gauges.database import raw_rows
from gauges.models import Blob, GaugeVersion
from runs.datasets.labelled import moved_since
from runs.datasets.tuned_on import clean_splits, tuned_on
from runs.models import Case, DatasetVersion, ProgramVersion, Tuning
from runs.models.tunings import TUNED
from runs.programs.added_outputs import unanswered
from runs.programs.launch import config_of
from runs.programs.parameters import input_misfit
from runs.programs.prompt_slips import prompt_slips

# Shorter texts, such as a label, belong in a program.
SHORTEST_TEXT, FEWEST_WORDS, NAMED_CASES = 20, 4, 5
# A clean split is looked for among this many of the smallest, until so many cases have been read.
SEARCHED_SPLITS, SEARCHED_CASES = 5, 100_000


def cautions(
    program: ProgramVersion,
    cases: QuerySet[Case],
    gauges: Iterable[GaugeVersion],
    optimizing: bool,
    first: int | None = None,
) -> Iterator[str]:
    """With `first`, only that many cases are looked for in the program's files and among those tuned on."""
    declared = config_of(program)
    if declared.kind == "prompt":
        yield from prompt_slips(declared, cases.values_list("version__fields", flat=True).first() or ())
    if misfit := input_misfit(program, cases):
        yield misfit
    yield from unanswered(program, cases)
    if optimizing:
        yield "An optimizer is reading these scores, so these cases no longer measure how the program generalises."
    yield from _tuned_on(program, cases, first)
    if (declared.recorded or "").startswith("reference."):
        yield f"The recorded outputs are the cases' own references ({declared.recorded})."
    yield from self_judging(program, gauges)
    if declared.recorded is None:
        corpus = sourcefiles.matching(settings.WORKSPACE, declared.corpus)
        own = {path: digest for path, digest in program.files.items() if path not in corpus}
        texts = [content.decode(errors="replace") for content in Blob.fetch(own).values()]
        if seen := _seen("\n".join([*texts, *_texts(program.declaration)]), cases[:first]):
            named = ", ".join(seen[:NAMED_CASES]) + (", …" if len(seen) > NAMED_CASES else "")
            count = ("at least " if first else "") + counted(len(seen), "case")
            warning = f"The program has seen the answers: its files hold the text of {count} ({named})."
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


def _tuned_on(program: ProgramVersion, cases: QuerySet[Case], first: int | None) -> Iterator[str]:
    tuned = tuned_on(Case.objects.filter(id__in=cases.values("id")[:first]) if first else cases, program)
    if not tuned.ids:
        return
    count, total = len(tuned.ids), cases.count()
    share = f"{'At least ' * bool(first)}{count:,} of {counted(total, 'case')} {'was' if count == 1 else 'were'}"
    events = [_event(said, among) for by, said in TUNED.items() if (among := [t for t in tuned.tunings if t.by == by])]
    # Nothing says what an optimizer made of its cases.
    is_certain = any(tuning.by == "playground" for tuning in tuned.tunings)
    doubt = ", so" if is_certain else ". If this version came of that,"
    warning = f"{share} {' or '.join(events)}{doubt} the scores may be better than on new cases."
    yield warning if first else warning + _clean(Case.objects.get(id=min(tuned.ids)).version, program)


def _event(said: str, tunings: list[Tuning]) -> str:
    earliest, latest = (f"{tuning.at.astimezone():%Y-%m-%d}" for tuning in (tunings[0], tunings[-1]))
    return f"{said} on {earliest}" if earliest == latest else f"{said} from {earliest} to {latest}"


def _clean(dataset: DatasetVersion, program: ProgramVersion) -> str:
    """A sentence, with a space before it, on where to evaluate instead; or nothing."""
    sizes = dataset.splits
    smallest = sorted(sizes, key=sizes.get)[:SEARCHED_SPLITS]
    sums = accumulate(sizes[split] for split in smallest)
    searched = [split for split, read in zip(smallest, sums, strict=True) if read <= SEARCHED_CASES]
    if clean := clean_splits(dataset, program, searched):
        named = " and ".join(f"{split} ({counted(sizes[split], 'case')})" for split in reversed(clean))
        return f" Split {named} is clean." if len(clean) == 1 else f" Splits {named} are clean."
    return " No split is clean." if sizes and len(searched) == len(sizes) else ""


def _seen(source: str, cases: QuerySet[Case]) -> list[str]:
    words = set(source.split())

    def appears(text: str) -> bool:
        # Looking its inner words up first spares nearly every text the search of the whole source.
        inner = text.split(maxsplit=FEWEST_WORDS)[1 : FEWEST_WORDS - 1]
        for word in inner:
            if word not in words and word.isascii() and word.isalnum():
                return False
        if len(text) < SHORTEST_TEXT:
            return False
        return (len(inner) > 1 or not text.isascii()) and (text in source or json.dumps(text)[1:-1] in source)

    seen = []
    for rows in raw_rows(cases.values_list("key", "input", "reference"), chunk=200):
        values = json.loads("[" + ",".join(f"[{input},{reference}]" for _, input, reference in rows) + "]")
        if any(map(appears, _texts(values))):
            seen += [row[0] for row, value in zip(rows, values, strict=True) if any(map(appears, _texts(value)))]
    return seen


def _texts(value: JSON) -> list[str]:
    texts, waiting = [], [value]
    for each in waiting:
        if isinstance(each, str):
            texts.append(each)
        elif isinstance(each, dict):
            waiting += each.values()
        elif isinstance(each, list):
            waiting += each
    return texts
