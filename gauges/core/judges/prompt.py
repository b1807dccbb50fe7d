"""`judge via prompt`: a model reads a template filled from the record, and returns ok, score and reason."""

from gauges.core import template
from gauges.core.decision import Judgment
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaPrompt
from gauges.core.jsontext import JSON
from gauges.core.judges import model
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.providers.prices import split_model
from gauges.core.providers.structured import has_type
from gauges.core.record import ROOTS, Record

# The reason comes first, so that the model has given it before it decides.
FIELDS = {"reason": "string", "ok": "bool", "score": "float"}


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    via = gauge.judge
    assert isinstance(via, ViaPrompt)
    if not via.template.strip():
        raise Refused("The judge's prompt is empty.", field="template")
    paths = template.placeholders(via.template)
    for path in paths:
        if path.partition(".")[0] not in ROOTS:
            raise Refused(f"{{{{ {path} }}}} is not a path. A path starts with {', '.join(ROOTS)}.", field="template")
    if gauge.chance_field not in (None, "ok", "passed"):
        raise Refused(
            f'A prompt judge returns ok, score and reason, but no "{gauge.chance_field}". '
            "Use P(ok), or a coerce judge that returns this field.",
            field="bar",
        )
    chosen = model.choose_model(via.model, sources.config, where='model "provider/model" to the gauge')
    definition = {"template": via.template, "model": chosen, "wording": model.WORDING}
    return Frozen(definition, model=chosen, paths=paths or ("record",))


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    runtime.models.prepare(split_model(runtime.config, frozen.definition["model"])[0])
    return _PromptJudge(gauge, frozen.definition, runtime)


class _PromptJudge:
    def __init__(self, gauge: GaugeSpec, definition: dict[str, JSON], runtime: Runtime) -> None:
        self._gauge = gauge
        self._models = runtime.models
        self._model = definition["model"]
        self._text = definition["template"]
        if not template.placeholders(self._text):
            self._text += "\n\nThe record:\n{{ record }}"
        self._paths = template.placeholders(self._text)
        self._guidance = model.score_guidance(*gauge.range or (0, 1))

    async def judge(self, record: Record) -> Judgment:
        question = model.Question(self._text, {path: record.at(path) for path in self._paths}, FIELDS, self._guidance)
        answer = await model.ask(self._models, self._model, question, {}, self._gauge.timeout)
        return answer.judgment(self._gauge, self._decision)

    async def close(self) -> None:
        """The model client belongs to the caller."""

    def _decision(self, found: dict[str, JSON]) -> dict[str, JSON]:
        score = found.get("score", 0)
        if self._gauge.range is None and has_type(score, "float") and not 0 <= score <= 1:
            raise ValueError(f"The score {score} is outside 0 to 1. For another scale, give the gauge a range.")
        # Nothing else is taken: a model must not be able to skip a run.
        return {name: found[name] for name in FIELDS if name in found}
