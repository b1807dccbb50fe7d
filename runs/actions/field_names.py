"""The names of a dataset's fields, and names made from them."""

import re

from runs.models import DatasetVersion


def top_fields(version: DatasetVersion, root: str) -> list[str]:
    """The names directly under input, reference or meta, which were a file's columns."""
    return list(dict.fromkeys(path.split(".")[1] for path in version.fields if path.startswith(f"{root}.")))


def case_fields(version: DatasetVersion, root: str) -> list[str]:
    """The keys of the first case's input, reference or meta. One such as info.task keeps its dots."""
    part = version.cases.order_by("id").values_list(root, flat=True).first()
    return list(part) if isinstance(part, dict) else []


def name_from(text: str, otherwise: str) -> str:
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:48] or otherwise
