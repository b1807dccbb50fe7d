"""The outputs that the audit makes from a case. A probe that would be no real change is not made."""

import random
import re

from gauges.core.jsontext import JSON
from gauges.core.metrics.text import text_of, tokenize

PROBES = (
    "reference",
    "needless_edit",
    "do_nothing",
    "empty",
    "shuffled",
    "padded",
    "truncated",
    "negated",
    "other_case",
)

_AUXILIARY = re.compile(r"is|are|was|were|has|have|had|will|would|can|could|should|must|may|might|does|do|did")


def same(first: JSON, second: JSON) -> bool:
    return text_of(first).strip() == text_of(second).strip()


def empty_like(reference: JSON) -> JSON:
    return type(reference)() if isinstance(reference, list | dict) else ""


def make_probes(source: JSON, reference: JSON) -> dict[str, JSON]:
    """Every probe that needs no other case. `source` is None if there is none."""
    probes = {"reference": reference} | ({} if reference == [] else {"empty": empty_like(reference)})
    needs_no_edit = source is not None and same(source, reference)
    if source is not None and not needs_no_edit:
        probes["do_nothing"] = source
    tokens = tokenize(reference) if isinstance(reference, str) else []
    if not tokens:
        return probes
    # The closing mark stays at the end, so that a check of shape does not hide a blindness to content.
    text = reference.strip()
    body = text.rstrip(".!?… ")
    words, ending = body.split(), text[len(body) :]
    auxiliary = next((place for place, word in enumerate(words, 1) if _AUXILIARY.fullmatch(word)), len(words) // 2)
    edits = {"padded": f"{body} as it were", "negated": " ".join([*words[:auxiliary], "not", *words[auxiliary:]])}
    if needs_no_edit:
        edits["needless_edit"] = f"{body} today"
    if len(words) >= 3:
        edits["shuffled"] = " ".join(_shuffled(words))
    if len(words) >= 4:
        edits["truncated"] = " ".join(words[: len(words) * 2 // 3]).rstrip(",;:")
    return probes | {probe: edit + ending for probe, edit in edits.items() if tokenize(edit) != tokens}


def _shuffled(words: list[str]) -> list[str]:
    shuffled = random.Random(len(words)).sample(words, len(words))
    return words[::-1] if shuffled == words else shuffled


class OtherReferences:
    """A dataset's distinct references, so that a case is never probed with an answer equal to its own."""

    def __init__(self, references: list[JSON]) -> None:
        distinct = {self._key(reference): reference for reference in references}
        self._places = {key: place for place, key in enumerate(distinct)}
        self._references = list(distinct.values())

    def unlike(self, reference: JSON, most: int) -> list[JSON]:
        place, count = self._places[self._key(reference)], len(self._references)
        return [self._references[(place + step) % count] for step in range(1, min(most + 1, count))]

    @staticmethod
    def _key(reference: JSON) -> str:
        text = text_of(reference)
        return " ".join(tokenize(text)) or text.strip()
