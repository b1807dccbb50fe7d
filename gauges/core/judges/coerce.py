"""`judge via coerce`: a typed model judge from evalsite.toml, with each parameter bound to a path."""

from gauges.core import template
from gauges.core.config import JudgeConfig
from gauges.core.decision import Judgment, judge_error
from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import Bar, GaugeSpec, ViaCoerce
from gauges.core.jsontext import JSON, dumps
from gauges.core.judges import model
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.providers.structured import has_type, require_fields
from gauges.core.record import ROOTS, Record
from gauges.core.wording import counted


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    via = gauge.judge
    assert isinstance(via, ViaCoerce)
    if (declared := sources.config.judges.get(via.name)) is None:
        known = f" (it has {', '.join(sources.config.judges)})" if sources.config.judges else ""
        example = (
            f"[judges.{via.name}]\n"
            'params = { reply = "string" }\nreturns = { ok = "bool", reason = "string" }\n'
            'prompt = "Is this reply acceptable? {{ reply }}"'
        )
        advice = Advice(Action.EDIT_CONFIG, "Declare it like this", lines=example)
        raise Refused(f'evalsite.toml has no judge "{via.name}"{known}.', advice=[advice])
    bindings = _bind(via, declared)
    _check_prompt(via.name, declared)
    _check_returns(via.name, declared, gauge.bar)
    chosen = model.choose_model(declared.model, sources.config, where=f'model = "provider/model" to judges.{via.name}')
    definition = {
        "name": via.name,
        "bindings": bindings,
        "returns": dict(declared.returns),
        "template": declared.prompt,
        "model": chosen,
        "settings": declared.sampling(),
        "wording": model.WORDING,
    }
    return Frozen(definition, model=chosen, paths=tuple(dict.fromkeys(binding["path"] for binding in bindings)))


def check_rebinding(gauge: GaugeSpec, stored_definition: dict[str, JSON], fresh_definition: dict[str, JSON]) -> None:
    """For a gauge whose arguments are unchanged: refuse a signature that would give them another meaning."""
    for old, new in zip(stored_definition["bindings"], fresh_definition["bindings"], strict=False):
        if (old["name"], old["type"]) != (new["name"], new["type"]):
            judge = fresh_definition["name"]
            named = ", ".join(f"{binding['name']}={binding['path']}" for binding in stored_definition["bindings"])
            by_name = isinstance(gauge.judge, ViaCoerce) and all(argument.name for argument in gauge.judge.arguments)
            fix = "declare the judge under a new name" if by_name else f"bind by name, as in {judge}({named})"
            raise Refused(
                f"The parameters of {judge} have changed: gauge {gauge.name} bound {old['path']} to "
                f"{old['name']} ({old['type']}), and would now bind it to {new['name']} ({new['type']}). "
                f"Restore the parameters, or {fix}."
            )


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    runtime.models.prepare_for(frozen.definition["model"])
    return _CoerceJudge(gauge, frozen.definition, runtime)


def _bind(via: ViaCoerce, declared: JudgeConfig) -> list[dict[str, JSON]]:
    params = declared.params
    signature = f"{via.name}({', '.join(f'{name}: {kind}' for name, kind in params.items())})"
    if len(via.arguments) != len(params):
        raise Refused(
            f"{signature} takes {counted(len(params), 'argument')}, but the gauge gives {len(via.arguments)}."
        )
    bindings: dict[str, dict[str, JSON]] = {}
    for argument, positional in zip(via.arguments, params, strict=True):
        name = argument.name or positional
        if name not in params:
            raise Refused(f'{signature} has no parameter "{name}".')
        if name in bindings:
            raise Refused(f'The parameter "{name}" of {signature} is bound twice.')
        if argument.path.partition(".")[0] not in ROOTS:
            raise Refused(f'"{argument.path}" is not a path. A path starts with {", ".join(ROOTS)}.')
        bindings[name] = {"name": name, "type": params[name], "path": argument.path}
    return list(bindings.values())


def _check_prompt(name: str, declared: JudgeConfig) -> None:
    for placeholder in template.placeholders(declared.prompt):
        if placeholder not in declared.params:
            raise Refused(
                f"The prompt of judges.{name} uses {{{{ {placeholder} }}}}, "
                f"which is not among its params ({', '.join(declared.params)})."
            )


def _check_returns(name: str, declared: JudgeConfig, bar: Bar | None) -> None:
    returns = declared.returns
    verdict = "ok" if "ok" in returns else "passed"
    if bar and (chance_field := bar.field):
        verdict = verdict if chance_field in ("ok", "passed") else chance_field
        if verdict not in returns:
            raise Refused(f'The bar {bar.subject} needs {chance_field} = "bool" in the returns of judges.{name}.')
    if verdict not in returns and "score" not in returns:
        raise Refused(f'judges.{name} gives no score: add ok = "bool" or score = "float" to its returns.')
    if returns.get(verdict, "bool") != "bool":
        raise Refused(f'In the returns of judges.{name}, {verdict} must be "bool".')
    if returns.get("score", "float") not in ("float", "int"):
        raise Refused(f'In the returns of judges.{name}, score must be "float" or "int".')


class _CoerceJudge:
    def __init__(self, gauge: GaugeSpec, definition: dict[str, JSON], runtime: Runtime) -> None:
        self._gauge = gauge
        self._models = runtime.models
        self._definition = definition
        # A version ignores the order of keys, so the prompt must too. Text comes first: reasons before verdicts.
        self._fields = dict(sorted(definition["returns"].items(), key=lambda item: (item[1] != "string", item[0])))
        self._guidance = model.score_guidance(*gauge.range) if gauge.range and "score" in self._fields else ""
        # A bound value that the prompt does not place is appended, or the model would judge without it.
        placed = template.placeholders(definition["template"])
        unplaced = sorted({binding["name"] for binding in definition["bindings"]}.difference(placed))
        self._text = definition["template"] + "".join(f"\n\n{name}: {{{{ {name} }}}}" for name in unplaced)

    async def judge(self, record: Record) -> Judgment:
        definition, values = self._definition, {}
        for binding in definition["bindings"]:
            value = values[binding["name"]] = record.at(binding["path"])
            if not has_type(value, binding["type"]):
                return judge_error(
                    f"{definition['name']} takes {binding['name']} as {binding['type']}, "
                    f"but {binding['path']} was {dumps(value):.200}."
                )
        question = model.Question(self._text, values, self._fields, self._guidance)
        timeout = self._gauge.timeout
        answer = await model.ask(self._models, definition["model"], question, definition["settings"], timeout)
        return answer.judgment(self._gauge, self._decision)

    async def close(self) -> None:
        """The model client belongs to the caller."""

    def _decision(self, found: dict[str, JSON]) -> dict[str, JSON]:
        require_fields(found, self._fields)
        return {name: found[name] for name in self._fields}
