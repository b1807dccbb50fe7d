"""`judge via claims`: a model lists an answer's claims and checks each. The score is the share that is supported."""

from gauges.core.gauge import GaugeSpec, ViaClaims
from gauges.core.jsontext import JSON, dumps
from gauges.core.judges import prompt
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.providers.structured import object_schema, require_fields, response_schema
from gauges.core.wording import counted

FIELDS = {"claims": "list"}
CLAIM = {"claim": "string", "reason": "string", "supported": "bool"}
GUIDANCE = 'Each item of "claims" is an object with "claim" (string), "reason" (string) and "supported" (boolean).'


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    assert isinstance(gauge.judge, ViaClaims)
    prompt.require_share(gauge)
    return prompt.freeze_template(gauge, gauge.judge, sources)


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    claim = response_schema(CLAIM)
    shape = claim | {"schema": object_schema({"claims": {"type": "array", "items": claim["schema"]}})}
    return prompt.TemplateJudge(gauge, frozen, runtime, prompt.ReplyFormat(FIELDS, GUIDANCE, _decision, shape))


def _decision(found: dict[str, JSON]) -> dict[str, JSON]:
    require_fields(found, FIELDS)
    claims = list(map(_claim, found["claims"]))
    if not claims:
        # A score of 1 would reward saying nothing, and 0 would call an honest refusal a lie.
        return {"skip": True, "reason": "The judge found no claim in this answer.", "claims": []}
    supported = sum(claim["supported"] for claim in claims)
    reason = f"Supported: {supported} of {counted(len(claims), 'claim')}."
    if unsupported := [claim["claim"] for claim in claims if not claim["supported"]]:
        reason += f" The first that is not: {unsupported[0]}"
    return {"reason": reason, "ok": not unsupported, "score": supported / len(claims), "claims": claims}


def _claim(found: JSON) -> dict[str, JSON]:
    if not isinstance(found, dict):
        raise ValueError(f"Each claim must be an object, but the model gave {dumps(found):.200}.")
    require_fields(found, CLAIM)
    if not found["claim"].strip():
        raise ValueError("The model gave a verdict on an empty claim.")
    return {name: found[name] for name in CLAIM}
