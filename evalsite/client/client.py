"""The calls that a program or an optimizer makes."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, overload
from urllib.parse import quote

from evalsite.client.alerts import Alert
from evalsite.client.forgetting import Forgotten
from evalsite.client.judging import Agreement
from evalsite.client.outbox import Outbox
from evalsite.client.ranks import Ranking
from evalsite.client.recording import About, recorded
from evalsite.client.results import Comparison, Evaluation, Group, Reading, Run
from evalsite.client.rows import ServedRuns
from evalsite.client.steps import Function, Kind, Step, current_step
from evalsite.client.transport import Transport

FIRST_POLL, SLOWEST_POLL = 0.05, 1.0


class Client:
    """`url` defaults to EVALSITE_URL, and `token` to EVALSITE_TOKEN or the workspace's. `timeout` is per request."""

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 60) -> None:
        self._transport = Transport(url, token, timeout)
        self._outbox = Outbox(self._transport)

    def record(
        self,
        program: str,
        *,
        scenario: Callable[..., object] | None = None,
        session: Callable[..., object] | str | int | None = None,
        user: Callable[..., object] | str | int | None = None,
        meta: Callable[..., object] | Mapping[str, object] | None = None,
    ) -> Callable[[Function], Function]:
        """A decorator that sends each call as a live run. `scenario` gets the call's arguments and returns its key.

        `session`, `user` and `meta` make the run's meta. Each is such a function, or the value for every call.
        """
        if not isinstance(program, str):
            raise TypeError('Name the program: @client.record(program="triage")')
        about = About(scenario, session, user, meta)
        return lambda function: recorded(function, program=program, about=about, outbox=self._outbox)

    @overload
    def step(self, name: str | None = None, *, kind: Kind = ..., input: Any = ..., model: str | None = ...) -> Step: ...

    @overload
    def step(self, name: Function) -> Function: ...

    def step(self, name: Any = None, *, kind: Kind = "other", input: Any = None, model: str | None = None) -> Any:
        """A context manager or a decorator for a step of the run that it is in. Outside a run it does nothing."""
        return Step(None, kind, input, model)(name) if callable(name) else Step(name, kind, input, model)

    @property
    def current_step(self) -> Step:
        """The innermost step that is running, as for a decorated function to set its `usage`."""
        return current_step()

    def flush(self, timeout: float | None = 10) -> bool:
        """Wait for the recorded runs to be sent. False if some were still waiting when the time ran out."""
        return self._outbox.flush(timeout)

    @property
    def dropped(self) -> int:
        """How many calls will never be stored: refused, or recorded while the queue was full."""
        return self._outbox.dropped

    def start(
        self,
        program: str,
        dataset: str,
        split: str | None = None,
        gauges: Sequence[str] = (),
        metrics: Sequence[str] = (),
        repeats: int | None = 1,
        seed: int = 0,
        limit: int | None = None,
        spend_cap: float | None = None,
        optimization_allowed: bool = False,
        sample: int | None = None,
    ) -> Evaluation:
        """Queue an evaluation. An optimizer that reads its scores should pass `optimization_allowed=True`."""
        request = {
            "program": program,
            "dataset": dataset,
            "split": split,
            "gauges": [gauges] if isinstance(gauges, str) else list(gauges),
            "metrics": [metrics] if isinstance(metrics, str) else list(metrics),
            "seed": seed,
            "limit": limit,
            "spend_cap": spend_cap,
            "optimization_allowed": optimization_allowed,
        }
        # An earlier release's server refuses a key that it does not know, and a null for `repeats`.
        request |= {key: value for key, value in (("sample", sample), ("repeats", repeats)) if value is not None}
        return self._evaluation(self._transport.request("evaluations", json.dumps(request)))

    def start_set(
        self, programs: Sequence[str], dataset: str, models: Sequence[str] = (), **options: Any
    ) -> list[Evaluation]:
        """Queue an evaluation for each program, and for each prompt program on each model. `options` are `start`'s."""
        request = {"programs": programs, "dataset": dataset, "models": models} | options
        for key in request.keys() & {"programs", "models", "gauges", "metrics"}:
            request[key] = [request[key]] if isinstance(request[key], str) else list(request[key])
        return [self.read(each["id"]) for each in self._transport.request("sets", json.dumps(request))["evaluations"]]

    def read(self, id: int | str, group_by: str | None = None) -> Evaluation:
        answer = self._transport.request(f"evaluations/{quote(str(id), safe='')}", group_by=group_by)
        return self._evaluation(answer)

    def _evaluation(self, answer: dict[str, Any]) -> Evaluation:
        return Evaluation.from_json(answer).with_runs(ServedRuns(self._transport, answer["id"]))

    def wait(self, id: int | str, timeout: float | None = None) -> Evaluation:
        """Return once it is neither queued nor running, which includes paused. Raises TimeoutError."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        pause = FIRST_POLL
        while (evaluation := self.read(id)).status in ("queued", "running"):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"Evaluation {id} is still {evaluation.status} after {timeout:g} s, and goes on.")
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, SLOWEST_POLL)
        return evaluation

    def evaluate(self, program: str, dataset: str, *args: Any, timeout: float | None = None, **more: Any) -> Evaluation:
        """`start`, then `wait`."""
        return self.wait(self.start(program, dataset, *args, **more).id, timeout)

    def read_run(self, id: int | str) -> Run:
        """With its steps. `id` is its number, or the id that its sender gave it."""
        return Run.from_json(self._transport.request(f"runs/{quote(str(id), safe='')}"))

    def run_ids(self, program: str | None = None, **filters: Any) -> list[int]:
        """One page of the runs, the latest first. The filters are those of GET /runs, with `limit` and `offset`.

        `where={"region": "de"}` stands for `meta.region=de`.
        """
        return [run["id"] for run in self._transport.request("runs", None, **_query(program, filters))["items"]]

    def forget(
        self,
        runs: Iterable[int | str] | int | str | None = None,
        *,
        where: Mapping[str, str | int | bool] | None = None,
        before: str | date | None = None,
        pins: bool = False,
        copies: bool = False,
        counted: str | None = None,
        yes: bool = False,
    ) -> Forgotten:
        """Count the live runs that meet all of `runs`, `where` and `before`. With `yes`, remove them for good.

        `counted` is that of an earlier answer, and keeps to the runs that it counted.
        """
        body = {
            "runs": [runs] if isinstance(runs, int | str) else None if runs is None else list(runs),
            "where": None if where is None else dict(where),
            "before": before.isoformat() if isinstance(before, date) else before,
        } | {"pins": pins, "copies": copies, "counted": counted, "yes": yes}
        return Forgotten.from_json(self._transport.request("forget", json.dumps(body)))

    def groups(self, program: str | None, group_by: str, **filters: Any) -> list[Group]:
        """One page of groups of live runs, the worst first. The filters are those of GET /groups, and `where`."""
        answer = self._transport.request("groups", None, group_by=group_by, **_query(program, filters))
        return [Group.from_json(group) for group in answer["groups"]]

    def gauges(self, program: str | None = None, **filters: Any) -> dict[str, Reading]:
        """The filters are `where`, `since`, `until` and `provenance`."""
        answer = self._transport.request("gauges", None, **_query(program, filters))
        return {name: Reading.from_json(reading) for name, reading in answer.items()}

    def score(
        self,
        gauge: str,
        *,
        sample: int | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        program: str | None = None,
        spend_cap: float | None = None,
    ) -> Evaluation | None:
        """Queue past runs for a gauge, or a random `sample` of live ones. None if the sample has none left to judge.

        `since` is a time, or a span such as "24h".
        """
        asked = {"sample": sample, "since": since, "until": until, "spend_cap": spend_cap}
        body = json.dumps({key: value for key, value in _query(program, asked).items() if value is not None})
        answer = self._transport.request(f"gauges/{quote(gauge, safe='')}/score", body)
        return None if answer["id"] is None else self._evaluation(answer)

    def agreement(self, gauge: str, other: str, program: str | None = None, **filters: Any) -> Agreement:
        """The filters are those of GET /agreement, such as `provenance` and `since`."""
        return Agreement.from_json(
            self._transport.request("agreement", None, a=gauge, b=other, **_query(program, filters))
        )

    def alerts(self, program: str | None = None, *, gauge: str | None = None, state: str | None = None) -> list[Alert]:
        """Check the live runs now, and list the alerts, the open ones first."""
        wanted = {"program": program, "gauge": gauge, "state": state}
        pages = [self._transport.request("alerts/check", "", **wanted)]
        while (offset := pages[-1]["next_offset"]) is not None:
            pages.append(self._transport.request("alerts", None, offset=offset, **wanted))
        return [Alert.from_json(alert) for page in pages for alert in page["items"]]

    def acknowledge(self, alert: int) -> Alert:
        return Alert.from_json(self._transport.request(f"alerts/{int(alert)}/acknowledge", ""))

    def pin_failures(self, alert: int, limit: int | None = None) -> list[str]:
        """Keep an alert's first failures as cases of the dataset `pinned`. Returns the names of the new ones."""
        body = {} if limit is None else {"limit": limit}
        return list(self._transport.request(f"alerts/{int(alert)}/pin", json.dumps(body))["pinned"])

    def compare(
        self, baseline: int | str, candidate: int | str, *, vary_model: bool = False, shared_cases: bool = False
    ) -> Comparison:
        """`vary_model` makes the model the subject. `shared_cases` keeps to the unchanged cases that both have."""
        ways = {"vary": "model" if vary_model else None, "shared_cases": "true" if shared_cases else None}
        return Comparison.from_json(
            self._transport.request("compare", None, baseline=baseline, candidate=candidate, **ways)
        )

    def rank(self, ids: Iterable[int | str], gauge: str | None = None, *, shared_cases: bool = False) -> Ranking:
        """Their models may differ. `shared_cases` keeps to the unchanged cases that all have."""
        named = ids if isinstance(ids, str) else ",".join(map(str, ids))
        shared = "true" if shared_cases else None
        return Ranking.from_json(self._transport.request("rank", None, ids=named, gauge=gauge, shared_cases=shared))


def _query(program: str | None, filters: dict[str, Any]) -> dict[str, Any]:
    query = {name: value.isoformat() if isinstance(value, date) else value for name, value in filters.items()}
    query.pop("where", None)
    for path, value in (filters.get("where") or {}).items():
        name = path if path == "model" or path.startswith("meta.") else f"meta.{path}"
        query[name] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return query | {"program": program}
