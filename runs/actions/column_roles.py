"""A first guess at what each field of an uploaded file is for. A person sees it before anything is stored."""

import unicodedata
from collections.abc import Iterable
from itertools import islice

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.record import CASE_ROOTS
from gauges.core.tables.doubts import doubts
from gauges.core.tables.fields import find_field, key_text, loose
from gauges.core.tables.inner import inner_paths, keys_to, value_at
from gauges.core.tables.mapping import FieldMapping, Preview, choose_mapping, looks_like_output
from gauges.core.tables.names import ANSWER_ENDINGS, CONVERSATIONS, INPUTS, looks_like_reference
from gauges.core.tables.survey import INNER_DEPTH, Survey, likely_input
from runs.actions.datasets import is_other_program, program_replaying
from runs.actions.field_names import case_fields, name_from
from runs.actions.outputs import holder
from runs.datasets.cases import may_have_field
from runs.models import DatasetVersion
from runs.results.call_fields import UNLIKELY, lists_calls

ROLES = {role: role.title() for role in ("input", "reference", "output", "meta", "id", "split", "repeat", "fact")}
SAMPLE_ROWS, SAMPLE_CASES = 3, 1_000


def guess_inner(seen: Preview, earlier: DatasetVersion | None) -> list[str]:
    """The paths within the file's objects that seem to be fields of their own."""
    if earlier:
        named = (field for part in ("input", "reference") for field in case_fields(earlier, part))
        return [path for path in named if any(len(keys_to(row, path)) > 1 for row in seen.rows)]
    likely = None if find_field(seen.fields, INPUTS) else likely_input(seen)
    if not likely:
        return []
    paths = dict.fromkeys(path for row in seen.rows for path in inner_paths(row, INNER_DEPTH))
    has_reference = any(map(looks_like_reference, seen.fields))
    return [likely, *([] if has_reference else _references_beside(likely, paths, seen))]


def _references_beside(input: str, paths: Iterable[str], seen: Preview) -> list[str]:
    """In the object that holds the input: the fields with a usual name, or else the first that lists tool calls."""
    holder = input.rpartition(".")[0]
    names = {path: path.rpartition(".")[2] for path in paths if holder and path.rpartition(".")[0] == holder}
    calls = (
        path
        for path, name in names.items()
        if not (looks_like_output(name) or any(word in name.lower() for word in UNLIKELY))
        and any(lists_calls(value_at(row, keys_to(row, path))) for row in seen.rows)
    )
    return [path for path in names if looks_like_reference(names[path])] or list(islice(calls, 1))


def guess_roles(survey: Survey, earlier: DatasetVersion | None = None) -> dict[str, str]:
    """`earlier` is the version before, whose roles a new version keeps."""
    seen = survey.first(SAMPLE_ROWS)
    # With an input of a usual name added, the other usual names are recognised even where no input is.
    usual = choose_mapping(list(dict.fromkeys([*seen.fields, "messages"])))
    parts = {"id": [usual.id], "split": [usual.split], "input": usual.input, "reference": usual.reference}
    parts["output"] = usual.output
    roles = {field: next((role for role in parts if field in parts[role]), "meta") for field in seen.fields}
    roles |= {field: _inner_role(field) for field in roles if "." in field and roles[field] == "meta"}
    if not earlier and "reference" not in roles.values():
        input = next((field for field in roles if roles[field] == "input"), "")
        free = [field for field in roles if roles[field] == "meta"]
        roles |= dict.fromkeys(_references_beside(input, free, survey.seen), "reference")
    if earlier:
        kept = _kept_roles(seen, earlier)
        taken = {"id", "split"} & set(kept.values())
        roles = {field: "meta" if role in taken else role for field, role in roles.items()} | kept
        roles |= dict.fromkeys(_outputs(seen, earlier, [field for field in roles if roles[field] == "meta"]), "output")
    if survey.repeat and roles[survey.repeat] != "input":
        roles |= {field: "meta" for field in roles if roles[field] == "id" and not survey.ids_recur}
        roles[survey.repeat] = "repeat"
        conversation = find_field([field for field in roles if roles[field] == "meta"], CONVERSATIONS)
        if conversation and "output" not in roles.values():
            roles[conversation] = "output"
    spare = [field for field, role in roles.items() if role == "meta"]
    if spare and "input" not in roles.values():
        spare = [field for field in spare if not loose(field).endswith(ANSWER_ENDINGS)] or spare
        roles[max(spare, key=lambda field: sum(len(as_text(row.get(field, ""))) for row in seen.rows))] = "input"
    if not earlier:
        for doubt in doubts(seen, _mapping(roles)):
            roles |= doubt.roles
    return roles


def _inner_role(path: str) -> str:
    """By the name of its last key."""
    name = path.rpartition(".")[2]
    if loose(name) in INPUTS:
        return "input"
    return "reference" if looks_like_reference(name) else "output" if looks_like_output(name) else "meta"


def _mapping(roles: dict[str, str]) -> FieldMapping:
    having = {role: tuple(field for field in roles if roles[field] == role) for role in ROLES}
    return FieldMapping(next(iter(having["id"]), None), None, having["input"], having["reference"])


def role_warnings(seen: Preview, roles: dict[str, str]) -> list[str]:
    """A person gives each field its role, so only what would give answers away, or not be one, is doubted."""
    return [doubt.problem for doubt in doubts(seen, _mapping(roles), stated=ROLES)]


def _kept_roles(seen: Preview, earlier: DatasetVersion) -> dict[str, str]:
    """A version does not store the names of its id and split columns, so those are known by their values."""
    kept: dict[str, str] = {}
    keys: dict[str, list[str]] = {}
    # An input named info.task says nothing of the rest of `info`.
    inner = [f"{root}.{field}." for root in CASE_ROOTS for field in case_fields(earlier, root) if "." in field]
    for field in seen.fields:
        others = tuple(path for path in inner if path.partition(".")[2] != f"{field}.")
        paths = [f"{path}." for path in earlier.fields if not f"{path}.".startswith(others)]
        roots = [root for root in CASE_ROOTS if any(path.startswith(f"{root}.{field}.") for path in paths)]
        if not roots:
            keys[field] = [_key(row.get(field)) for row in seen.rows]
        elif roots[0] != "meta":
            kept[field] = roots[0]
    cases = earlier.cases.filter(key__in={key for column in keys.values() for key in column})
    inputs = dict(cases.values_list("key", "input"))

    def is_id(key: str, row: dict[str, JSON]) -> bool:
        # Any column of small numbers would match ids such as 1, 2, 3, so there the input must agree too.
        return key in inputs and (not key.isdigit() or any(value in row.values() for value in inputs[key].values()))

    def is_split(key: str, row: dict[str, JSON]) -> bool:
        return bool(key) and unicodedata.normalize("NFC", key) in earlier.splits

    for role, fits in (("id", is_id), ("split", is_split)):
        matches = {field: sum(map(fits, column, seen.rows)) for field, column in keys.items() if field not in kept}
        if any(matches.values()):
            kept[max(matches, key=matches.__getitem__)] = role
    return kept


def _outputs(seen: Preview, earlier: DatasetVersion, fields: list[str]) -> list[str]:
    """Those that a program replays already, and new ones that hold the same answers as such a field."""
    known = [field for field in seen.fields if may_have_field(earlier, f"meta.{field}")]
    replayed = [field for field in known if program_replaying(field)]
    answers = {
        as_text(value)
        for reference, meta in earlier.cases.values_list("reference", "meta")[: SAMPLE_CASES if replayed else 0]
        for value in (*reference.values(), *map(meta.get, replayed))
    }
    new = [field for field in fields if field not in known]
    alike = [field for field in new if all(as_text(row.get(field, "")) in answers - {""} for row in seen.rows)]
    return [field for field in fields if field in replayed] + alike


def _key(value: JSON) -> str:
    try:
        return key_text(value, "", "")
    except Refused:
        return ""


def program_name_for(field: str, dataset: str, *, has_repeats: bool) -> str:
    """That of the program that replays it, or else the field's own, unless a different program has it."""
    if has_repeats:
        name = name_from(field, "recorded")
        return f"{dataset}_{name}" if holder(name, dataset) else name
    name = program_replaying(field) or name_from(field, "recorded")
    return f"{dataset}_{name}" if is_other_program(name, field) else name
