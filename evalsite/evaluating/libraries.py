"""What can be read of the libraries' objects that hold a prompt or a setting. None of them is imported here."""

import argparse
import hashlib
import string
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

Parts = list[tuple[str, Any]]
OPEN = (SimpleNamespace, argparse.Namespace, string.Template)
MOST_ARRAY_BYTES = 64 * 2**20
# DSPy fills in the first two as it runs, draws the third at random, and has the others in its dumped state.
NOT_SETTINGS = {"history", "traces", "stage", "train", "demos"}


def state_of(label: str, value: Any) -> Parts | None:
    """None for an object of any other kind."""
    dspy = sys.modules.get("dspy")
    if isinstance(value, (*OPEN, dspy.Adapter) if dspy else OPEN):
        return [(f"{label}.{key}", item) for key, item in vars(value).items()]
    if (numpy := sys.modules.get("numpy")) and type(value) in (numpy.ndarray, *numpy.sctypeDict.values()):
        if value.dtype.hasobject or value.nbytes > MOST_ARRAY_BYTES:
            return None
        return [(label, [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()])]
    if dspy and isinstance(value, dspy.Module):
        return list(_module_state(label, value))
    if dspy and isinstance(value, dspy.BaseLM):
        return [(label, value.dump_state() if hasattr(value, "dump_state") else [value.model, value.kwargs])]
    return None


def dspy_settings() -> Parts:
    """What every DSPy module reads without naming it."""
    settings = sys.modules["dspy"].settings
    return [("dspy.settings.lm", settings.lm), ("dspy.settings.adapter", settings.adapter)]


def is_caching(value: Any) -> bool:
    """Whether it is a DSPy model that answers a prompt's second asking with its first answer."""
    if not ((dspy := sys.modules.get("dspy")) and isinstance(value, dspy.LM) and value.cache):
        return False
    return bool(dspy.cache.enable_memory_cache or dspy.cache.enable_disk_cache)


def _module_state(label: str, module: Any) -> Iterator[tuple[str, Any]]:
    yield f"{label}.state", module.dump_state()
    yield from ((f"{label}.{key}", item) for key, item in vars(module).items() if key not in NOT_SETTINGS)
    # The dumped state lacks the fields' names and types.
    if fields := getattr(vars(module).get("signature"), "fields", None):
        yield f"{label}.fields", {name: str(field.annotation) for name, field in fields.items()}
