"""Finding a dataset version, its cases and their fields."""

import hashlib
import heapq
from collections.abc import Iterable, Sequence

from django.db.models import Max, Min, QuerySet

from gauges.core.errors import Action, Advice, NotFound, Refused
from gauges.core.jsontext import storable
from gauges.core.record import CASE_ROOTS, descend
from gauges.database import listed, raw_rows
from runs.datasets.importing import MOST_FIELDS
from runs.models import Case, Dataset, DatasetVersion


def spread_cases(version_id: int, count: int) -> QuerySet[Case]:
    """Up to so many, in order, from all over a version, since files are often sorted by a category or a class."""
    cases = Case.objects.filter(version=version_id).order_by("id")
    first, last = cases.aggregate(first=Min("id", default=0), last=Max("id", default=0)).values()
    return cases.filter(id__in={first + (last - first) * place // (count - 1) for place in range(count)})


def active_datasets() -> QuerySet[Dataset]:
    return Dataset.objects.filter(archived=False).exclude(current=None)


def find_dataset(name: str) -> Dataset:
    stored = Dataset.objects.exclude(current=None)
    if found := stored.select_related("current").filter(name=storable(name)).first():
        return found
    known = ", ".join(stored.filter(archived=False).order_by("name").values_list("name", flat=True))
    if known:
        raise NotFound(f"There is no dataset {name}. The datasets are: {known}.", field="dataset")
    raise NotFound(f"There is no dataset {name}.", field="dataset", advice=[Advice(Action.IMPORT_DATASET, "Add one")])


def find_version(name: str, number: int | None = None) -> DatasetVersion:
    """A dataset's version by number, or its current one."""
    dataset = find_dataset(name)
    version = dataset.current if number is None else dataset.versions.filter(number=number).first()
    if version is None:
        raise NotFound(f"Dataset {name} has no version {number}.", field="version")
    version.dataset = dataset
    return version


def select_cases(
    version: DatasetVersion, *, split: str | None = None, limit: int | None = None, ids: Sequence[str] = ()
) -> QuerySet[Case]:
    """The chosen cases, in the order of the file."""
    cases = Case.objects.filter(version=version).order_by("id")
    if split is not None:
        if split not in version.splits:
            known = f"Its splits are: {', '.join(version.splits)}." if version.splits else "It has no splits."
            raise Refused(f"Dataset {version.dataset.name} has no split {split}. {known}", field="split")
        cases = cases.filter(split=split)
    if ids:
        cases = cases.filter(key__in=[storable(key) for key in ids])
        if unknown := set(ids) - set(cases.values_list("key", flat=True)):
            raise Refused(f"Dataset {version.dataset.name} has no case {min(unknown)}.", field="cases")
    if limit is not None and (last := list(cases.values_list("id", flat=True)[limit - 1 : limit])):
        cases = cases.filter(id__lte=last[0])
    return cases


def sample_cases(cases: QuerySet[Case], size: int, seed: int) -> QuerySet[Case]:
    """The cases whose ids hash lowest under the seed, so that no other case, and no order, decides a case's rank."""
    ranked = (
        (hashlib.blake2b(f"{seed}/{key}".encode(), digest_size=8).digest(), id)
        for rows in raw_rows(cases.values_list("id", "key"))
        for id, key in rows
    )
    drawn = [id for _, id in heapq.nsmallest(size, ranked)]
    return cases.filter(id__in=listed(drawn)) if drawn else cases


def has_field(version: DatasetVersion, path: str, *, first: int | None = None) -> bool:
    """Whether any case, or any of the `first` so many, has a value at a path into input, reference or meta."""
    if any(field == path or field.startswith(path + ".") for field in version.fields):
        return True
    if len(version.fields) < MOST_FIELDS and not may_have_field(version, path):
        return False
    # The summary of fields ends at lists, and at a depth and a count, so the cases have the last word.
    root, _, rest = path.partition(".")
    for value in version.cases.values_list(root, flat=True)[:first].iterator():
        try:
            if descend(value, rest) != {}:
                return True
        except LookupError:
            continue
    return False


def may_have_field(version: DatasetVersion, path: str) -> bool:
    """Like `has_field`, from the summary of fields alone, which is quick."""
    return any(f"{path}.".startswith(f"{field}.") or field.startswith(f"{path}.") for field in version.fields)


def lacking_field(version: DatasetVersion, paths: Iterable[str]) -> str | None:
    """The first path into the cases that names nothing."""
    return next((path for path in paths if path.partition(".")[0] in CASE_ROOTS and not has_field(version, path)), None)


def require_fields(version: DatasetVersion, paths: Iterable[str], user: str) -> None:
    """Refuse a path into the cases that names nothing. `user` says who binds it, such as "Gauge tone"."""
    if path := lacking_field(version, paths):
        raise Refused(f"{user} reads {path}, but {describe_fields(version)}", field="dataset")


def find_field(version: DatasetVersion, path: str) -> str | None:
    """The full path of a case field to group by. A bare name such as `category` is looked for in each part."""
    if path in ("id", "split"):
        return path
    rooted = [path] if path.partition(".")[0] in CASE_ROOTS else []
    candidates = rooted + [f"{root}.{path}" for root in reversed(CASE_ROOTS)]
    candidates.sort(key=lambda candidate: candidate not in version.fields)
    return next((candidate for candidate in candidates if has_field(version, candidate)), None)


def resolve_field(version: DatasetVersion, path: str) -> str:
    if found := find_field(version, path):
        return found
    raise Refused(f"No case has {path}: {describe_fields(version)}", field="group_by")


def describe_fields(version: DatasetVersion) -> str:
    return f"the fields of dataset {version.dataset.name} are: {', '.join(version.fields)}."
