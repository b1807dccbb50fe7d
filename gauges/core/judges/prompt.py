"""`judge via prompt`: a model reads a template filled from the record, and returns ok, score and reason.

The claims and rubric judges fill their templates in the same way, and ask for another reply.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from gauges.core import template
from gauges.core.decision import Judgment
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaPrompt, ViaTemplate
from gauges.core.jsontext import JSON
from gauges.core.judges import model
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.providers.structured import has_type
from gauges.core.record import ROOTS, Record

# The reason comes first, so that the model has given it before it decides.
FIELDS = {"reason": "string", "ok": "bool", "score": "float"}


@dataclass(frozen=True)
class ReplyFormat:
    """What a model is asked for. `decision` reads it, or raises ValueError."""

    fields: Mapping[str, str]
    guidance: str
    decision: Callable[[dict[str, JSON]], dict[str, JSON]]
    shape: JSON = None


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    assert isinstance(gauge.judge, ViaPrompt)
    return freeze_template(gauge, gauge.judge, sources)


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    def decision(found: dict[str, JSON]) -> dict[str, JSON]:
        score = found.get("score", 0)
        if gauge.range is None and has_type(score, "float") and not 0 <= score <= 1:
            raise ValueError(f"The score {score} is outside 0 to 1. For another scale, give the gauge a range.")
        # Nothing else is taken: a model must not be able to skip a run.
        return {name: found[name] for name in FIELDS if name in found}

    return TemplateJudge(
        gauge, frozen, runtime, ReplyFormat(FIELDS, model.score_guidance(*gauge.range or (0, 1)), decision)
    )


def freeze_template(gauge: GaugeSpec, via: ViaTemplate, sources: Sources, ending: str = "") -> Frozen:
    if not via.template.strip():
        raise Refused("The judge's prompt is empty.", field="template")
    paths = template.placeholders(_whole(via.template, ending))
    for path in paths:
        if path.partition(".")[0] not in ROOTS:
            raise Refused(f"{{{{ {path} }}}} is not a path. A path starts with {', '.join(ROOTS)}.", field="template")
    if gauge.chance_field not in (None, "ok", "passed"):
        raise Refused(
            f'A {via.kind} judge returns ok, score and reason, but no "{gauge.chance_field}". '
            "Use P(ok), or a coerce judge that returns this field.",
            field="bar",
        )
    chosen = model.choose_model(via.model, sources.config, where='model "provider/model" to the gauge')
    return Frozen({"template": via.template, "model": chosen, "wording": model.WORDING}, model=chosen, paths=paths)


def require_share(gauge: GaugeSpec) -> None:
    if gauge.range not in (None, (0, 1)):
        raise Refused("This judge's score is a share, from 0 to 1. Remove the range.", field="range")


def _whole(text: str, ending: str) -> str:
    return text + ("" if template.placeholders(text) else "\n\nThe record:\n{{ record }}") + ending


class TemplateJudge:
    def __init__(
        self, gauge: GaugeSpec, frozen: Frozen, runtime: Runtime, reply: ReplyFormat, ending: str = ""
    ) -> None:
        self._gauge, self._reply = gauge, reply
        self._models, self._model = runtime.models, frozen.definition["model"]
        self._models.prepare_for(self._model)
        self._text = _whole(frozen.definition["template"], ending)
        self._paths = template.placeholders(self._text)

    async def judge(self, record: Record) -> Judgment:
        reply, values = self._reply, {path: record.at(path) for path in self._paths}
        question = model.Question(self._text, values, reply.fields, reply.guidance, reply.shape)
        answer = await model.ask(self._models, self._model, question, {}, self._gauge.timeout)
        return answer.judgment(self._gauge, reply.decision)

    async def close(self) -> None:
        """The model client belongs to the caller."""
