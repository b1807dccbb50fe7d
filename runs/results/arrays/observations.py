"""Each gauge version's observations. One query says which versions have new ones, so the others cost nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from django.conf import settings

from gauges.database import raw_rows
from runs.models import Observation
from runs.results.arrays import columns
from runs.results.arrays.components import component_columns
from runs.results.arrays.labels import class_columns
from runs.results.arrays.table import Columns, ColumnSet, numbers

COLUMNS = ("id", "judged", "run_id", "status", "score", "ok", "classes", "components")
MOST_NEWS = 2000


@dataclass
class _Seen:
    """The tables of the `whole` versions lack nothing up to the `last` observation, known by its id and time."""

    last: tuple[float, ...] = ()
    whole: set[int] = field(default_factory=set)


_seen: dict[Path, _Seen] = {}


def _convert(names: Sequence[str], rows: list[tuple[Any, ...]]) -> Columns:
    table = numbers(names[:-2], rows)
    return table | class_columns([row[-2] for row in rows]) | component_columns([row[-1] for row in rows])


def lacks_its_file(version_id: int) -> bool:
    """Whether a version has enough observations for a file, and none. Then reading them would take long."""
    judged = Observation.objects.filter(gauge_version=version_id).order_by()
    return not columns.has_file(_key(version_id)) and judged[columns.SAVE_AFTER_ROWS - 1 :].exists()


def _key(version_id: int) -> str:
    return f"gauge-{version_id}"


class Observations:
    """Make one for a request. Each table is at least as new as the first request for any."""

    def __init__(self, epoch: int) -> None:
        self._epoch = epoch

    def of(self, version_id: int) -> ColumnSet:
        key = _key(version_id)
        with columns.lock:
            if version_id in self._whole and (table := columns.held(key, self._epoch)) is not None:
                return table
            query = Observation.objects.filter(gauge_version=version_id)
            table = columns.current(key, columns.Source(query, COLUMNS, _convert), self._epoch)
            self._whole.add(version_id)
            return table

    @cached_property
    def _whole(self) -> set[int]:
        seen = _seen.setdefault(settings.STATE, _Seen())
        query = Observation.objects.filter(id__gte=seen.last[0] if seen.last else 0).order_by("-id")
        news = next(raw_rows(query.values_list("id", "judged", "gauge_version")[:MOST_NEWS]), [])
        if news and news[-1][:2] == seen.last:
            seen.whole.difference_update(version for *_, version in news[:-1])
        elif news or seen.last:
            seen.whole.clear()
        seen.last = news[0][:2] if news else ()
        return seen.whole
