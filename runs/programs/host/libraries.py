"""Notes a program's model libraries, and watches the calls of DSPy and of the openai SDK, and its spans."""

from __future__ import annotations

import functools
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import spans
from .values import plain

_VERSIONED = ("dspy", "litellm", "openai", "anthropic")
# Credentials, addresses and content: none of them is a sampling setting.
_NOT_A_SETTING = re.compile(
    r"key|secret|password|credential|auth|(^|_)token$|headers|^api_|url|endpoint|client|timeout|retries|cache"
    r"|^(rollout_id|prompt|messages|request|response_format|tools|tool_choice|organization|project|metadata|user)$",
    re.IGNORECASE,
)
_calls: list[dict[str, Any]] = []
_completions: list[dict[str, Any]] = []


def watch() -> None:
    sys.meta_path.insert(0, _Finder())


def describe(reply: dict[str, Any]) -> None:
    """Add to a case's reply what was seen while it ran."""
    if loaded := {name: _version(name) for name in _VERSIONED if name in sys.modules}:
        reply["libraries"] = loaded
    if _calls:
        reply["calls"] = _calls[:]
        _calls.clear()
    if _completions:
        reply["completions"] = _completions[:]
        _completions.clear()


@functools.cache
def _version(library: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "unknown"


class _Finder:
    """Instruments a library when it is imported, which may be in the middle of a case."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        instrument = {
            "dspy": _instrument,
            "openai.resources.chat.completions": _watch_completions,
            "opentelemetry.sdk.trace": spans.watch_sdk,
            "opentelemetry.exporter.otlp.proto.http.trace_exporter": spans.watch_exporter,
        }.get(name)
        if instrument is None:
            return None
        sys.meta_path.remove(self)
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(0, self)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                instrument(module)

            spec.loader.exec_module = exec_module
        return spec


def _watch_completions(module: Any) -> None:
    create, acreate = module.Completions.create, module.AsyncCompletions.create

    @functools.wraps(create)
    def watched(*args: Any, **options: Any) -> Any:
        return _noted(create(*args, **options), options)

    @functools.wraps(acreate)
    async def awatched(*args: Any, **options: Any) -> Any:
        return _noted(await acreate(*args, **options), options)

    module.Completions.create, module.AsyncCompletions.create = watched, awatched


def _noted(completion: Any, options: dict[str, Any]) -> Any:
    """All but its content. A stream or a raw response is noted as a call of which nothing is known."""
    noted: dict[str, Any] = {"asked": str(options.get("model"))}
    with suppress(Exception):
        whole = completion.model_dump(mode="json", warnings=False)
        noted |= {part: whole.get(part) for part in ("model", "usage", "error")}
        noted["choices"] = [choice | {"message": {}, "logprobs": None} for choice in whole.get("choices") or ()]
    _completions.append(noted)
    return completion


def _instrument(dspy: Any) -> None:
    if not hasattr(dspy, "configure_cache"):
        raise ImportError("evalsite needs DSPy 3.0 or newer, to turn off its cache and to read its usage")
    dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)
    # The program may configure a cache of its own later.
    type(dspy.cache).get = lambda *_, **__: None
    call, acall = dspy.BaseLM.__call__, dspy.BaseLM.acall

    @functools.wraps(call)
    def watched(lm: Any, *args: Any, **options: Any) -> Any:
        with _recording(dspy, lm, args, options):
            return call(lm, *args, **options)

    @functools.wraps(acall)
    async def awatched(lm: Any, *args: Any, **options: Any) -> Any:
        with _recording(dspy, lm, args, options):
            return await acall(lm, *args, **options)

    dspy.BaseLM.__call__, dspy.BaseLM.acall = watched, awatched


@contextmanager
def _recording(dspy: Any, lm: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Iterator[None]:
    settings = {**lm.kwargs, **options}
    # Newer versions pass a request object, which holds what a predictor overrides.
    if config := getattr(args[0] if args else options.get("request"), "config", None):
        settings.update({name: value for name, value in plain(config).items() if value is not None})
    tracker = _Tracker(dspy.settings.usage_tracker)
    try:
        with dspy.settings.context(usage_tracker=tracker):
            yield
        # A reply without counts makes the case's total unknown, not smaller.
        tracker.usage = tracker.usage or [None]
    finally:
        _calls.append({"model": str(lm.model), "settings": _settings(settings), "usage": tracker.usage})


class _Tracker:
    """Stands in for DSPy's usage tracker during one call, and passes the counts on to the program's own."""

    def __init__(self, own: Any) -> None:
        self.own = own
        self.usage: list[Any] = []

    def add_usage(self, model: str, usage: dict[str, Any]) -> None:
        self.usage.append(dict(usage))
        if self.own is not None and not isinstance(self.own, _Tracker):
            self.own.add_usage(model, usage)


def _settings(value: Any) -> Any:
    if isinstance(value, dict):
        kept = {str(name): _settings(item) for name, item in value.items() if not _NOT_A_SETTING.search(str(name))}
        return {name: item for name, item in kept.items() if item not in (None, [], {})}
    if isinstance(value, list) or type(value) is tuple:
        return [_settings(item) for item in value]
    if isinstance(value, str):
        return None if "://" in value else value
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        return _settings(plain(value))
    return value if type(value) in (bool, int, float) else None
