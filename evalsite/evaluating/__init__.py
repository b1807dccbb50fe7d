"""Evaluating from Python, with no server.

A child process (child.py) does the store's work with the ordinary drain, and calls a callable back in this one.
Only that module may import Django, `gauges` or `runs`.
"""

import asyncio
import contextvars
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict, Unpack

from evalsite.child_process import Workspace, folder_of
from evalsite.client import ClientError, Evaluation
from evalsite.evaluating.calls import Calls, to_json
from evalsite.evaluating.exchange import Exchange
from evalsite.evaluating.source import describe

Program = str | Callable[..., Any]
Cases = str | Iterable[Mapping[str, Any]] | None


class Options(TypedDict, total=False):
    """docs/python.md says what each does."""

    check: str | Sequence[str] | Mapping[str, str] | None
    reference: str | None
    output: str | None
    bar: float | str | None
    gauges: str | Sequence[str]
    metrics: str | Sequence[str]
    name: str | None
    model: str | None
    dataset: str | None
    split: str | None
    limit: int | None
    sample: int | None
    repeats: int | None
    seed: int
    concurrency: int | None
    spend_cap: float | None
    optimization_allowed: bool
    resume: int | None
    retry: int | None
    workspace: Workspace


def evaluate(program: Program, cases: Cases = None, **options: Unpack[Options]) -> Evaluation:
    """Evaluate a callable or a declared program on a list of cases or a dataset, and store that in the workspace.

        done = evaluate(classify, [{"input": {"text": "Hi"}, "reference": {"label": "greeting"}}], check="equals")

    It returns once the work has finished or paused. Raises ClientError for what is refused.
    """
    return _exchange(program, cases, options, None).run()


async def evaluate_async(program: Program, cases: Cases = None, **options: Unpack[Options]) -> Evaluation:
    """`evaluate` that leaves the running event loop free, and runs an async callable on it."""
    loop = asyncio.get_running_loop()
    exchange = _exchange(program, cases, options, loop)
    done = loop.run_in_executor(None, contextvars.copy_context().run, exchange.run)
    try:
        return await asyncio.shield(done)
    except asyncio.CancelledError as cancelled:
        exchange.interrupt(cancelled)
        with suppress(asyncio.CancelledError):
            await done
        raise


def _exchange(program: Program, cases: Cases, options: Options, loop: asyncio.AbstractEventLoop | None) -> Exchange:
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"evaluate() has no argument {unknown[0]}. It has {', '.join(Options.__annotations__)}.")
    order: dict[str, Any] = {key: value for key, value in options.items() if value is not None and key != "workspace"}
    calls = None
    if isinstance(program, str):
        order["program"] = program
    else:
        calls = Calls(program, loop)
        order["described"] = describe(program)
    if cases is not None:
        order["cases"] = cases if isinstance(cases, str) else _listed(cases)
    try:
        return Exchange(to_json(order), calls, folder_of(options.get("workspace")))
    except (TypeError, ValueError) as fault:
        raise ClientError(f"An argument of evaluate() is not JSON: {fault}.") from None


def _listed(cases: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    if not isinstance(cases, Iterable) or isinstance(cases, Mapping) or hasattr(cases, "columns"):
        raise ClientError(f"The cases are a list or a dataset's name, not a {type(cases).__name__}.", field="cases")
    listed = list(cases)
    for number, case in enumerate(listed, 1):
        try:
            to_json(case)
        except (TypeError, ValueError) as fault:
            raise ClientError(f"Case {number:,} is not JSON: {fault}.", field="cases") from None
    return listed
