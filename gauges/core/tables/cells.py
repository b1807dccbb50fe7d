"""What a cell's text stands for: itself, JSON, or text guarded from a spreadsheet."""

from gauges.core.jsontext import JSON, loads

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(cell: str) -> JSON:
    """The array or object that a cell holds, or None."""
    if not cell.lstrip().startswith(("[", "{")):
        return None
    try:
        return loads(cell)
    except ValueError:
        return None


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.startswith(_FORMULA_STARTS) or as_json(bare) is not None


def guard(text: str) -> str:
    """An apostrophe keeps a spreadsheet from taking text for a formula, and an import from taking it for JSON."""
    return f"'{text}" if _needs_guard(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell
