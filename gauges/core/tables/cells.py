"""What a cell's text stands for: itself, JSON, or text guarded from a spreadsheet."""

import ast
import re

from gauges.core.jsontext import JSON, dumps, loads

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAX_PYTHON_CELL = 1_000_000

_PYTHON_START = re.compile(r"[\[{]+('|\"|-?[0-9]|True|False|None|nan)")
# Text in quotes is matched so that it is passed over. repr() writes no other escapes.
_PYTHON_TEXT = r"""'(?:[^'\\]|\\[\\'nrtxuU])*+'|"(?:[^"\\]|\\[\\nrtxuU])*+\""""
_PYTHON = re.compile(
    rf"(?:{_PYTHON_TEXT}|[][{{}}]|[,:] |-?[0-9]++(?:\.[0-9]++)?(?:e[-+][0-9]++)?(?=[]}},])|True|False|None|nan)++"
)


def as_json(cell: str) -> JSON:
    """The array or object that a cell holds, or None."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    try:
        return loads(cell)
    except ValueError:
        return None


def as_python(cell: str) -> JSON:
    """The list or dict that a cell holds exactly as Python prints it, which is how pandas saves one; or None."""
    if len(cell) > MAX_PYTHON_CELL or not cell.startswith(("[", "{")) or not _PYTHON.fullmatch(cell):
        return None
    text = re.sub(f"{_PYTHON_TEXT}|nan", lambda found: "None" if found[0] == "nan" else found[0], cell)
    try:
        value = ast.literal_eval(text)
        return loads(dumps(value)) if repr(value) == text else None
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def looks_like_list(cell: str) -> bool:
    return bool(_PYTHON_START.match(cell)) and cell.endswith(("]", "}"))


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(_FORMULA_STARTS) or as_json(bare) is not None or as_python(bare) is not None


def guard(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking text for a formula, and an import from taking it for JSON."""
    return f"'{text}" if _needs_guard(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell
