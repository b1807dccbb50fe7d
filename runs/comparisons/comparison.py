"""Comparing two evaluations: first their protocols, and only then their numbers."""

from dataclasses import dataclass, field, replace

from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import fields_of
from gauges.core.stats.comparison import Difference, DifferenceFigures
from runs.comparisons import matching
from runs.comparisons.matching import Mismatch, Way
from runs.models import Evaluation
from runs.results.evaluation_results import EvaluationResults
from runs.results.pairs import EvaluationPair, Pairing

NAMED_CASES = 200
VERDICTS = ("regression", "improvement", "undecided")


@dataclass(frozen=True, eq=False, kw_only=True)
class GaugeDifference(DifferenceFigures):
    """`broke` has the first 200 of the `broke_count` cases that went from pass to fail."""

    broke: list[str]
    broke_count: int


@dataclass(frozen=True)
class PairedCases:
    """Each list of ids ends at 200."""

    shared: int
    changed: list[str]
    removed: list[str]
    added: list[str]


@dataclass(frozen=True)
class ComparisonDetails:
    """If the two are not `comparable`, `differences` says why and `gauges` is empty."""

    baseline: int
    candidate: int
    comparable: bool
    summary: str
    differences: list[Mismatch]
    ways: list[Way]
    gauges: dict[str, GaugeDifference]
    not_compared: dict[str, str]
    cases: PairedCases
    notes: list[str]
    warnings: list[str]


@dataclass(eq=False)
class Comparison:
    """With any `differences` it is a different experiment, and `gauges` is empty."""

    pair: EvaluationPair
    differences: list[Mismatch] = field(default_factory=list)
    gauges: dict[str, Difference] = field(default_factory=dict)
    not_compared: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def baseline(self) -> EvaluationResults:
        return self.pair.baseline

    @property
    def candidate(self) -> EvaluationResults:
        return self.pair.candidate

    @property
    def pairing(self) -> Pairing:
        return self.pair.pairing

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
        return name not in BUILT_IN or any(side.spec(name).bar for side in (self.baseline, self.candidate))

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

    def advice(self) -> list[Advice]:
        """The ways out of a different experiment, and what would settle a withheld gain."""
        sides = self.baseline.evaluation, self.candidate.evaluation
        both = sides[0].pk, sides[1].pk
        advice = [replace(matching.WAYS[way], evaluations=both if way == "rescore" else ()) for way in self.ways]
        withheld = {found.withheld for name, found in self.gauges.items() if self.binds(name)}
        if "one_repeat" in withheld:
            advice += [
                Advice(Action.REPEAT, f"To settle the gain, repeat the {role}", (side.pk,))
                for role, side in zip(("baseline", "candidate"), sides, strict=True)
                if side.may_call_model and side.repeats == 1
            ]
        if "program_errors" in withheld:
            advice.append(Advice(Action.RETRY, "To settle the gain, attempt the errors again", (sides[1].pk,)))
        return advice

    def details(self) -> ComparisonDetails:
        pairing = self.pairing
        return ComparisonDetails(
            baseline=self.baseline.evaluation.pk,
            candidate=self.candidate.evaluation.pk,
            comparable=self.comparable,
            summary=self.sentence,
            differences=self.differences,
            ways=self.ways,
            gauges={
                name: GaugeDifference(
                    **fields_of(found.figures()),
                    broke=self.pair.broken_cases(name)[:NAMED_CASES],
                    broke_count=len(found.broke),
                )
                for name, found in self.gauges.items()
            },
            not_compared=self.not_compared,
            cases=PairedCases(
                pairing.shared, *(ids[:NAMED_CASES] for ids in (pairing.changed, pairing.removed, pairing.added))
            ),
            notes=self.notes,
            warnings=self.warnings,
        )


def compare_evaluations(
    baseline: Evaluation, candidate: Evaluation, *, vary_model: bool = False, shared_cases: bool = False
) -> Comparison:
    require_finished(baseline, "baseline")
    require_finished(candidate, "candidate")
    found = Comparison(EvaluationPair(baseline, candidate), notes=list(matching.notes(baseline, candidate)))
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
    if not evaluation.is_finished:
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
        elif new.gauges[name].version.kind == "labels":
            found.not_compared[name] = "Its labels ignore the output, so no program can move them."
        else:
            difference = found.pair.difference(name)
            if name in BUILT_IN and not difference.pairs:
                found.not_compared[name] = "The ledgers do not report it on both sides."
            else:
                found.gauges[name] = difference
