"""What every live run passes before it is stored, by whichever way it came: the masks of `[redact]`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from gauges.core.config import Config
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.providers.secrets import Secrets
from gauges.core.steps import Step
from gauges.core.traces.otlp import Span
from gauges.database import in_chunks
from runs.evidence.append import NewRun, unit_of
from runs.evidence.masking import current_policy, key_of, record, redactors
from runs.live.live_run import LiveRun
from runs.models import Run
from runs.programs.processes import LOG_CUT

if TYPE_CHECKING:
    from gauges.core.redaction.redactor import Redactor

OF_RUN = ("scenario", "error", "input", "output", "reference", "meta", "model")
OF_OUTCOME = ("output", "error", "model", "served_model", "thinking", "log")
OF_STEP = ("name", "input", "output", "error", "model")
STEP_IDS = ("id", "parent")
# The cut of a long log may split a value, and what is left of it matches no rule.
SPLIT_BY_CUT = 100
_COUNT = re.compile(r"(gen_ai\.\w*usage|ai\.usage|llm\.usage|llm\.token_count)\.[A-Za-z_.]+")


@dataclass(frozen=True)
class Intake:
    """`redactor` is None while nothing is masked. `earlier` are those of the rules that were in force before."""

    config: Config
    secrets: Secrets
    redactor: Redactor | None
    earlier: list[Redactor]

    def masked(self, sent: Sequence[LiveRun]) -> Sequence[LiveRun]:
        """A run that was stored under other rules gets the id that it has there, so it is still known as a repeat."""
        if not (self.redactor or self.earlier):
            return sent
        ids = self._stored_ids({run.id for run in sent if run.id})
        return [self._run(run, id=ids.get(run.id or ""), steps=self._steps(run.steps, STEP_IDS)) for run in sent]

    def masked_trace(self, sent: LiveRun, steps: list[Step]) -> tuple[LiveRun, list[Step]]:
        """The ids of a trace and its spans are random, and tie later spans to them."""
        return (self._run(sent), self._steps(steps) or []) if self.redactor else (sent, steps)

    def masked_call(self, run: NewRun) -> NewRun:
        if not (redactor := self.redactor):
            return run
        outcome = replace(
            run.outcome,
            **{name: redactor.within(getattr(run.outcome, name)) for name in OF_OUTCOME},
            facts=self._facts(run.outcome.facts),
            steps=self._steps(run.outcome.steps, STEP_IDS),
            step_spend={redactor.text(id): cost for id, cost in (run.outcome.step_spend or {}).items()},
        )
        if outcome.log.startswith(LOG_CUT):
            outcome.log = LOG_CUT + outcome.log[len(LOG_CUT) + SPLIT_BY_CUT :]
        scenario = redactor.within(run.scenario)
        given = {name: redactor.within(value) for name, value in (run.given or {}).items()}
        return replace(run, outcome=outcome, scenario=scenario, unit=unit_of(scenario), given=given)

    def masked_spans(self, spans: Sequence[Span]) -> tuple[Sequence[Span], list[str]]:
        """Those of the traces that could be masked, and the reason for each other trace."""
        if not (redactor := self.redactor):
            return spans, []
        masked, reasons = [], dict[str, str]()
        for span in spans:
            if span.trace_id not in reasons:
                try:
                    masked.append(_span(span, redactor))
                except Refused as refusal:
                    reasons[span.trace_id] = f"Trace {span.trace_id}: {refusal}"
        return [span for span in masked if span.trace_id not in reasons], list(reasons.values())

    @contextmanager
    def masking_refusals(self) -> Iterator[None]:
        """A refusal quotes the value at fault, and may end up in a log."""
        try:
            yield
        except Refused as refusal:
            if self.redactor and refusal.field != "redact.patterns":
                refusal.message = self.redactor.text(refusal.message)
                refusal.args = (refusal.message,)
            raise

    def _stored_ids(self, ids: set[str]) -> dict[str, str]:
        now = {id: self.redactor.text(id) if self.redactor else id for id in ids}
        others = {form: id for id in ids for form in (id, *(each.text(id) for each in self.earlier)) if form != now[id]}
        for chunk in in_chunks(others):
            stored = Run.objects.filter(external_id__in=chunk).values_list("external_id", flat=True)
            now |= {others[str(form)]: str(form) for form in stored}
        return now

    def _run(self, run: LiveRun, **changes: Any) -> LiveRun:
        if redactor := self.redactor:
            changes |= {name: redactor.within(getattr(run, name)) for name in OF_RUN}
            changes["facts"] = self._facts(cast(list[dict[str, JSON]], run.facts))
        return run.model_copy(update=changes)

    def _facts(self, facts: list[dict[str, JSON]]) -> list[dict[str, JSON]]:
        assert self.redactor
        return [{part: self.redactor.within(value, fact["name"]) for part, value in fact.items()} for fact in facts]

    def _steps(self, steps: list[Any] | None, also: Sequence[str] = ()) -> list[Step] | None:
        if not (steps and (redactor := self.redactor)):
            return steps
        return [step | {part: redactor.within(step[part]) for part in (*OF_STEP, *also)} for step in steps]


def open_intake() -> Intake:
    """Reads evalsite.toml anew, so an edit holds from the next run on. Raises Unavailable if runs must wait."""
    policy = current_policy()
    history, secrets = record(policy), Secrets(policy.config)
    redactor = None
    if policy.rules.is_on:
        from gauges.core.redaction.redactor import Redactor

        redactor = Redactor(policy.rules, key_of(policy.rules, history), secrets.hide)
    return Intake(policy.config, secrets, redactor, redactors(history[1:]))


def _span(span: Span, redactor: Redactor) -> Span:
    """A count of tokens stays, even if a pattern for digits matches it."""
    counts = {key: value for key, value in span.attributes.items() if _is_count(key, value)}
    attributes = redactor.within({key: value for key, value in span.attributes.items() if key not in counts})
    name, error, resource = map(redactor.within, (span.name, span.error, span.resource))
    return replace(span, name=name, error=error, attributes=attributes | counts, resource=resource)


def _is_count(key: str, value: JSON) -> bool:
    return bool(_COUNT.fullmatch(key)) and len(text := str(value)) < 10 and text.isdigit()
