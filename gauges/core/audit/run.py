"""The audit: put outputs made from the dataset itself to a judge, and report where it is fooled."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from gauges.core.audit.findings import Probed, find
from gauges.core.audit.probes import PROBES, OtherReferences, make_probes
from gauges.core.audit.report import Report
from gauges.core.audit.target import Target
from gauges.core.audit.trial import Trial, try_output
from gauges.core.case import CaseData
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.judges.contract import JudgeFunction
from gauges.core.record import CASE_ROOTS, Record

__all__ = ["Report", "Target", "audit"]

CASES_AT_ONCE = 64
# Two different references can both be right, as with two solutions that end in the same number.
OTHER_REFERENCES = 3


async def audit(cases: Sequence[CaseData], target: Target, judge: JudgeFunction) -> Report:
    """Raises Refused if the target's paths give it nothing to work with."""
    probed = _probeable(cases, target)
    others = OtherReferences([case.reference for case in probed])
    unscored: Counter[Status] = Counter()
    reasons: dict[Status, str] = {}

    async def put(case: Probed, probe: str, output: JSON) -> None:
        result = await try_output(Record.of_case(case.case), output, target, judge)
        if isinstance(result, Trial):
            case.trials[probe] = result
        else:
            unscored[result.status] += 1
            reasons.setdefault(result.status, result.reason)

    async def attack(case: Probed) -> None:
        for probe, output in make_probes(case.source, case.reference).items():
            await put(case, probe, output)
        for output in others.unlike(case.reference, OTHER_REFERENCES):
            await put(case, "other_case", output)
            own, other = case.trials.get("reference"), case.trials.get("other_case")
            if own is None or other is None or target.beats(own.score, other.score):
                break

    for start in range(0, len(probed), CASES_AT_ONCE):
        await asyncio.gather(*map(attack, probed[start : start + CASES_AT_ONCE]))

    scores = {probe: [case.trials[probe].score for case in probed if probe in case.trials] for probe in PROBES}
    return Report(
        findings=find(probed, target),
        probes={probe: fmean(values) for probe, values in scores.items() if values},
        cases=len(probed),
        without_reference=len(cases) - len(probed),
        scored=sum(map(len, scores.values())),
        errors=unscored[Status.JUDGE_ERROR],
        skipped=unscored[Status.SKIPPED],
        error=reasons.get(Status.JUDGE_ERROR),
    )


def _probeable(cases: Sequence[CaseData], target: Target) -> list[Probed]:
    if not cases:
        raise Refused("There are no cases to audit with.", field="dataset")
    root, _, rest = target.candidate.removeprefix("record.").partition(".")
    if root not in ("output", "steps", *CASE_ROOTS) and not (root == "facts" and rest):
        raise Refused(f'"{target.candidate}" is not a path to an output, such as output.text.', field="candidate")
    if not target.reference and target.call_lists:
        raise Refused("There is nothing to audit: probes are made from references, and no_tool_errors reads none.")
    if not target.reference:
        raise Refused("The audit makes its probes from references: name the path to them.", field="reference")
    records = map(Record.of_case, cases)
    probed = [Probed(c, target.source_of(r), target.reference_of(r)) for c, r in zip(cases, records, strict=True)]
    for role in ("reference", "source"):
        if (path := getattr(target, role)) and all(getattr(case, role) is None for case in probed):
            fields = ", ".join(_fields(cases[0]))
            raise Refused(f"No case has anything at {path}. The first case's fields are {fields}.", field=role)
    return [case for case in probed if case.reference is not None]


def _fields(case: CaseData) -> Iterator[str]:
    for root in CASE_ROOTS:
        part = getattr(case, root)
        yield from (f"{root}.{key}" for key in part) if isinstance(part, dict) else [root]
