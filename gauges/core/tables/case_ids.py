"""Finding the case that an id means, when a spreadsheet or a script has written it in its own way."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from gauges.core.errors import Refused
from gauges.core.wording import listing, quoted

_DECIMAL = re.compile(r"([0-9]+)(?:[.,]([0-9]+))?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,. '’][0-9]{3})+")
_KEPT_AS_TEXT = re.compile(r"'(.+)|=\"(.+)\"")


def match_ids(written: Collection[str], case_ids: Collection[str]) -> dict[str, str]:
    """The case of each written id that has one. An id that could mean two is refused."""
    known = set(case_ids)
    found = {id: id for id in written if id in known}
    if not (others := [id for id in written if id not in known]):
        return found
    by_form = defaultdict(list)
    for id in case_ids:
        by_form[_plain(id)].append(id)
    exact = set(found)
    for id in others:
        cases = [case for form in _readings(id) for case in by_form.get(form, ())]
        cases = [case for case in cases if case not in exact] or cases
        if len(cases) > 1:
            problem = f"The id {quoted(id)} could mean any of the cases {listing(cases)}."
            raise Refused(f"{problem} Write it as the dataset does.", field="id")
        if cases:
            found[id] = cases[0]
    return found


def _plain(id: str) -> str:
    """Without case, and a number without the zeros that a spreadsheet drops or adds."""
    text = _unwrapped(id).casefold()
    if number := _DECIMAL.fullmatch(text):
        return f"{number[1].lstrip('0') or 0}.{(number[2] or '').rstrip('0')}"
    return text


def _unwrapped(id: str) -> str:
    text = unicodedata.normalize("NFKC", id)
    return (kept[1] or kept[2]) if (kept := _KEPT_AS_TEXT.fullmatch(text)) else text


def _readings(id: str) -> list[str]:
    """1.000 is one or a thousand."""
    text = _unwrapped(id)
    return [_plain(id), *([_plain(re.sub("[^0-9]", "", text))] if _GROUPED.fullmatch(text) else [])]


def require_same_start(written: Iterable[str], case_ids: Iterable[str]) -> None:
    """Row numbers that count from another start would nearly all match, each of them the neighbour of its case."""
    theirs, ours = _numbers(written), _numbers(case_ids)
    if not (theirs and ours and len(theirs) == max(theirs) - min(theirs) + 1):
        return
    shift = min(ours) - min(theirs)
    if abs(shift) == 1 and not theirs <= ours and {number + shift for number in theirs} <= ours:
        raise Refused(
            f"The file's ids run from {min(theirs)} to {max(theirs)}, and the dataset's from {min(ours)} to "
            f"{max(ours)}, so each output would go to the case beside its own. Number them alike.",
            field="id",
        )


def _numbers(ids: Iterable[str]) -> set[int] | None:
    numbers = set()
    for id in ids:
        whole, dot, fraction = _plain(id).partition(".")
        if fraction or not (dot and whole.isascii() and whole.isdigit()):
            return None
        numbers.add(int(whole))
    return numbers
