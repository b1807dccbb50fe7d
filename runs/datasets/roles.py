"""A first guess at what each field of an uploaded file is for. A person sees it before anything is stored."""

import re
from collections.abc import Collection

from gauges.core.jsontext import as_text
from gauges.core.tables.mapping import Preview, choose_mapping
from runs.datasets.recording import is_other_program

ROLES = {"input": "Input", "reference": "Reference", "output": "Output", "meta": "Meta", "id": "Id", "split": "Split"}


def guess_roles(seen: Preview, earlier: Collection[str] = ()) -> dict[str, str]:
    """`earlier` holds the paths of the version before, whose roles a new version keeps."""
    # With an input of a usual name added, the other usual names are recognised even where no input is.
    usual = choose_mapping(list(dict.fromkeys([*seen.fields, "messages"])))
    parts = {"id": [usual.id], "split": [usual.split], "input": usual.input, "reference": usual.reference}
    parts["output"] = usual.output
    roles = {field: next((role for role in parts if field in parts[role]), "meta") for field in seen.fields}
    for field in roles:
        for root in ("input", "reference"):
            if any(f"{path}.".startswith(f"{root}.{field}.") for path in earlier):
                roles[field] = root
    spare = [field for field, role in roles.items() if role == "meta"]
    if spare and "input" not in roles.values():
        roles[max(spare, key=lambda field: sum(len(as_text(row.get(field, ""))) for row in seen.rows))] = "input"
    return roles


def name_from(text: str, otherwise: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:48] or otherwise


def program_name_for(field: str, dataset: str) -> str:
    """The field's own name, unless a different program has it."""
    name = name_from(field, "recorded")
    return f"{dataset}_{name}" if is_other_program(name, field) else name
