"""`judge via rubric`: a model says which criteria are met. Each is a component, and the score is their share."""

from collections import Counter
from dataclasses import asdict, replace

from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaRubric
from gauges.core.jsontext import JSON
from gauges.core.judges import prompt
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.providers.structured import object_schema, require_fields, response_schema

# As many components as an observation keeps.
MOST_CRITERIA = 16
VERDICT = {"reason": "string", "met": "bool"}
GUIDANCE = 'Each of these objects is the verdict on one criterion, with "reason" (string) and "met" (boolean).'


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    via = gauge.judge
    assert isinstance(via, ViaRubric)
    if not 1 <= len(via.criteria) <= MOST_CRITERIA:
        raise Refused(f"A rubric has from 1 to {MOST_CRITERIA} criteria, not {len(via.criteria)}.", field="criteria")
    name, count = Counter(criterion.name for criterion in via.criteria).most_common(1)[0]
    if count > 1:
        raise Refused(
            f"The rubric has more than one criterion called {name}. Give each its own name.", field="criteria"
        )
    prompt.require_share(gauge)
    criteria = list(map(asdict, via.criteria))
    frozen = prompt.freeze_template(gauge, via, sources, _listed(criteria))
    return replace(frozen, definition=frozen.definition | {"criteria": criteria})


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    criteria = frozen.definition["criteria"]
    # A key for each criterion lets the schema itself demand exactly one verdict apiece.
    fields = {criterion["name"]: "object" for criterion in criteria}
    verdict = response_schema(VERDICT)
    shape = verdict | {"schema": object_schema(dict.fromkeys(fields, verdict["schema"]))}

    def decision(found: dict[str, JSON]) -> dict[str, JSON]:
        require_fields(found, fields)
        for name in fields:
            require_fields(found[name], VERDICT)
        unmet = [name for name in fields if not found[name]["met"]]
        return {
            "reason": f"Not met: {', '.join(unmet)}." if unmet else "Every criterion is met.",
            "ok": not unmet,
            "score": (len(fields) - len(unmet)) / len(fields),
            "components": {name: int(name not in unmet) for name in fields},
            "criteria": [each | {part: found[each["name"]][part] for part in VERDICT} for each in criteria],
        }

    return prompt.TemplateJudge(
        gauge, frozen, runtime, prompt.ReplyFormat(fields, GUIDANCE, decision, shape), _listed(criteria)
    )


def _listed(criteria: list[dict[str, str]]) -> str:
    return "\n\nThe criteria:" + "".join(f"\n- {each['name']}: {each['text']}" for each in criteria)
