"""The fields of a dataset that say what kind of case each is, for grouping when nobody has chosen a field."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

from django.db.models import Q

from gauges.core.jsontext import JSON
from gauges.core.record import descend
from runs.datasets.cases import spread_cases
from runs.models import Evaluation, ProgramVersion
from runs.results.texts import preview, start_of

SAMPLED_CASES, MOST_CATEGORIES, LONGEST_CATEGORY = 300, 100, 60
ROOTS = ("meta", "reference", "input")
TELLING_NAMES = ("categor", "type", "kind", "topic", "subject", "group", "class", "intent", "failure", "difficult")
PREDICTING_NAME = re.compile(
    r"(?<![a-z])(preds?|predict(ed|ions?)|guess(ed)?)(?![a-z])"
    r"|(?<![a-z])(output|response|completion|correct|reward|score)$"
)
# A field's values by the place of their case in the sample.
Column = dict[int, JSON]


def likely_fields(evaluation: Evaluation) -> list[str]:
    """Best first. What a model said is not a kind of case, whichever program is measured."""
    version, own = evaluation.dataset, evaluation.program.declaration.get("recorded")
    # One that ran only on other datasets says nothing of this one's fields.
    here = Q(evaluations=None) | Q(evaluations__dataset_version__dataset=version.dataset_id)
    declarations = ProgramVersion.objects.filter(here, kind="recorded").values_list("declaration", flat=True).distinct()
    # A program that replays the reference does not turn it into a prediction.
    replayed = {path for each in declarations if not (path := each.get("recorded", "")).startswith("reference")}
    outputs = tuple(f"{_output_holder(path)}." for path in (*replayed, own) if path)
    fields = _categories(version.pk, version.fingerprint, tuple(version.fields))
    return [path for path in fields if not f"{path}.".startswith(outputs)]


def _output_holder(path: str) -> str:
    """What lies beside a nested output, as meta.small.is_right does beside meta.small.text, is about that output."""
    return path.rpartition(".")[0] if path.startswith("meta.") and path.count(".") > 1 else path


@lru_cache(maxsize=32)
def _categories(version_id: int, fingerprint: str, fields: tuple[str, ...]) -> list[str]:
    rows = list(spread_cases(version_id, SAMPLED_CASES).values_list(*map(start_of, ROOTS)))
    seen: dict[str, Column] = defaultdict(dict)
    for place, row in enumerate(rows):
        parts = dict(zip(ROOTS, map(preview, row), strict=True))
        for path in fields:
            with suppress(LookupError):
                seen[path][place] = descend(parts, path)
    references = {path: column for path, column in seen.items() if path.startswith("reference")}

    def is_prediction(path: str) -> bool:
        if path in references:
            return False
        named = PREDICTING_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path).lower())
        return bool(named) or any(_imitates(path, seen[path], *reference) for reference in references.items())

    def rank(path: str) -> tuple[bool, int, bool]:
        is_text = isinstance(next(iter(seen[path].values())), str)
        return not _is_telling(path), ROOTS.index(path.partition(".")[0]), not is_text

    categories = (path for path, column in seen.items() if _is_category(list(column.values()), len(rows)))
    return sorted((path for path in categories if not is_prediction(path)), key=rank)


def _is_telling(path: str) -> bool:
    return any(word in path.lower() for word in TELLING_NAMES)


def _is_category(values: list[JSON], cases: int) -> bool:
    """A few short values that recur."""
    if not all(isinstance(value, str | int | None) and len(str(value)) <= LONGEST_CATEGORY for value in values):
        return False
    return 2 * len(values) >= cases and 2 <= len(set(values)) <= min(MOST_CATEGORIES, 0.7 * len(values))


def _imitates(path: str, column: Column, reference_path: str, reference: Column) -> bool:
    """Whether a field looks like a guess at a reference: it mostly agrees with it, or else speaks its vocabulary.

    Numbers share a vocabulary by chance, and so may a field whose name says what it is, as difficulty and priority do.
    """
    said = {place: str(value).strip().casefold() for place, value in column.items() if value not in (None, "")}
    right = {place: str(value).strip().casefold() for place, value in reference.items()}
    if sum(text == right.get(place) for place, text in said.items()) > 0.6 * len(said):
        return True
    words = {text for text in right.values() if not text.isdigit()}
    is_its_own = _is_telling(path) and reference_path.rpartition(".")[2].lower() not in path.lower()
    return not is_its_own and sum(text in words for text in said.values()) >= 0.8 * len(said)
