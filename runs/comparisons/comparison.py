"""Comparing two evaluations: first their protocols, and only then their numbers."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from gauges.core.stats.comparison import Difference, compare
from gauges.core.stats.sample import Ints, Mask, Sample
from runs.comparisons import matching
from runs.comparisons.matching import Mismatch, Way
from runs.models import Case, Evaluation, State
from runs.results.arrays.frame import Frame
from runs.results.pairs import Pairing, pair_cases
from runs.results.readings import scale_of

NAMED_CASES = 200
VERDICTS = ("regression", "improvement", "undecided")


@dataclass(eq=False)
class Comparison:
    """With any `differences` it is a different experiment, and `gauges` is empty.

    A Difference's units index the candidate frame's `case_ids`.
    """

    baseline: Frame
    candidate: Frame
    pairing: Pairing
    differences: list[Mismatch] = field(default_factory=list)
    gauges: dict[str, Difference] = field(default_factory=dict)
    not_compared: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def comparable(self) -> bool:
        return not self.differences

    @property
    def ways(self) -> list[Way]:
        """The ways forward that would help. Without a shared case there is none for the cases."""
        ways = dict.fromkeys(difference.way for difference in self.differences)
        return [way for way in ways if way != "shared_cases" or self.pairing.shared]

    def binds(self, name: str) -> bool:
        """Whether a gauge's verdict decides. A built-in gauge's does only if it has a bar."""
        return name not in BUILT_IN or any(side.gauge(name).spec.bar for side in (self.baseline, self.candidate))

    def having(self, verdict: str) -> list[str]:
        return [name for name, difference in self.gauges.items() if difference.verdict == verdict]

    @property
    def regressed(self) -> bool:
        return any(map(self.binds, self.having("regression")))

    @property
    def sentence(self) -> str:
        """Regressions come first, so that no gain can hide one. Built-in gauges without a bar follow the verdict."""
        if not self.comparable:
            fields = ", ".join(difference.field for difference in self.differences)
            return f"A different experiment: {fields} must match."
        moved = [
            f"{name} got {word}"
            for verdict, word in (("regression", "worse"), ("improvement", "better"))
            for name in self.having(verdict)
            if not self.binds(name)
        ]
        return self._verdict() + (f" In the ledger, {', '.join(moved)}." if moved else "")

    def _verdict(self) -> str:
        named = {verdict: ", ".join(filter(self.binds, self.having(verdict))) for verdict in VERDICTS}
        if named["regression"] or named["improvement"]:
            text = "; ".join(f"{verdict} on {names}" for verdict, names in named.items() if names)
            return f"{text[0].upper()}{text[1:]}."
        if any(found.withheld for name, found in self.gauges.items() if self.binds(name)):
            return "Undecided: there is a gain, but it cannot be trusted yet."
        return "Undecided: no change stands out from the noise."

    def samples(self, name: str) -> tuple[Sample, Sample]:
        """The baseline's and the candidate's runs on the cases that both have, under the candidate's units."""
        old = self.baseline.sample(name)
        old = replace(old, unit=self.pairing.partner[old.unit])
        # The extra last entry answers for the unit -1: a baseline case that has no partner.
        shared = np.zeros(len(self.candidate.case_ids) + 1, bool)
        shared[self.pairing.partner] = True
        shared[-1] = False
        return _among(old, shared), _among(self.candidate.sample(name), shared)

    def difference(self, name: str, samples: tuple[Sample, Sample] | None = None) -> Difference:
        """One gauge's difference. A part of its `samples` gives a group's exploratory verdict."""
        spec = self.candidate.gauge(name).spec
        return compare(
            *(samples or self.samples(name)),
            lower_is_better=spec.lower_is_better,
            baseline_uses_model=matching.may_call_model(self.baseline.evaluation),
            candidate_uses_model=matching.may_call_model(self.candidate.evaluation),
            pass_rates=scale_of(spec)["pass_rates"],
        )

    def case_keys(self, units: Ints) -> list[str]:
        ids = self.candidate.case_ids[units[:NAMED_CASES]].tolist()
        return list(Case.objects.filter(id__in=ids).order_by("id").values_list("key", flat=True))

    def to_json(self) -> dict[str, JSON]:
        """Lists of cases end at NAMED_CASES; `broke_count` is whole."""
        pairing = self.pairing
        return {
            "baseline": self.baseline.evaluation.pk,
            "candidate": self.candidate.evaluation.pk,
            "comparable": self.comparable,
            "summary": self.sentence,
            "differences": [difference.to_json() for difference in self.differences],
            "ways": self.ways,
            "gauges": {
                name: found.to_json() | {"broke": self.case_keys(found.broke), "broke_count": len(found.broke)}
                for name, found in self.gauges.items()
            },
            "not_compared": self.not_compared,
            "cases": {"shared": pairing.shared}
            | {name: getattr(pairing, name)[:NAMED_CASES] for name in ("changed", "removed", "added")},
            "notes": self.notes,
            "warnings": self.warnings,
        }


def compare_evaluations(
    baseline: Evaluation, candidate: Evaluation, *, vary_model: bool = False, shared_cases: bool = False
) -> Comparison:
    require_finished(baseline, "baseline")
    require_finished(candidate, "candidate")
    new = Frame(candidate)
    old = Frame(baseline, new.snapshot)
    found = Comparison(old, new, pair_cases(old, new), notes=list(matching.notes(baseline, candidate)))
    found.warnings += (f"Baseline: {text}" for text in baseline.warnings)
    found.warnings += (f"Candidate: {text}" for text in candidate.warnings)
    _match_cases(found, shared_cases)
    found.differences += matching.gauge_mismatches(baseline, candidate)
    models = list(matching.model_mismatches(baseline, candidate))
    if not vary_model:
        found.differences += models
    elif models:
        found.notes.append(f"The model is the subject: {', '.join(mismatch.field for mismatch in models)} changed.")
    if found.comparable:
        _compare_gauges(found)
    return found


def require_finished(evaluation: Evaluation, side: str) -> None:
    if evaluation.is_scoring:
        raise Refused(f"{evaluation.pk} is a scoring of past runs, not an evaluation.", field=side)
    if evaluation.status != State.FINISHED:
        raise Refused(
            f"Evaluation {evaluation.pk} is {evaluation.status}, at {evaluation.done:,} of {evaluation.total:,} runs. "
            "Only finished evaluations are compared.",
            field=side,
        )


def _match_cases(found: Comparison, shared_cases: bool) -> None:
    old, new, pairing = found.baseline.evaluation, found.candidate.evaluation, found.pairing
    if not (mismatches := list(matching.case_mismatches(old, new))):
        return
    if shared_cases and pairing.shared:
        found.notes.append(
            f"Only the {pairing.shared:,} unchanged cases that both have are compared, "
            f"of the baseline's {old.cases:,} and the candidate's {new.cases:,}."
        )
    else:
        edited = [Mismatch(f"cases.{key}", "as it was", "edited", "shared_cases") for key in pairing.changed[:5]]
        found.differences += mismatches + edited


def _compare_gauges(found: Comparison) -> None:
    old, new = found.baseline, found.candidate
    for name in new.gauges | old.gauges:
        if name not in old.gauges or name not in new.gauges:
            found.not_compared[name] = f"Only the {'baseline' if name in old.gauges else 'candidate'} has it."
        elif new.gauge(name).version.kind == "labels":
            found.not_compared[name] = "Its labels ignore the output, so no program can move them."
        else:
            key = ("difference", old.stamp(name), new.stamp(name))
            difference = new.remember(key, partial(found.difference, name))
            if name in BUILT_IN and not difference.pairs:
                found.not_compared[name] = "The ledgers do not report it on both sides."
            else:
                found.gauges[name] = difference


def _among(sample: Sample, units: Mask) -> Sample:
    chosen = units[sample.unit]
    return sample if chosen.all() else sample.where(chosen)
