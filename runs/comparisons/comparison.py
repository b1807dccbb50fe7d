"""Comparing two evaluations: first their protocols, and only then their numbers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import fields_of
from gauges.core.stats.comparison import Difference, DifferenceFigures
from gauges.core.stats.reading import Reading
from gauges.core.wording import listing
from runs.comparisons import matching
from runs.comparisons.beside_the_mean import lost_bar, reliability_change
from runs.comparisons.matching import Mismatch, Way
from runs.models import Evaluation
from runs.results.evaluation_results import EvaluationResults
from runs.results.identity import Pairing
from runs.results.pairs import EvaluationPair

NAMED_CASES = 200
STATES = ("regression", "improvement", "gain withheld", "undecided")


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
        return any(map(self.binds, self.having("regression"))) or any(map(self.fell_on_its_bar, self.gauges))

    def fell_on_its_bar(self, name: str) -> bool:
        """Whether a gauge's macro-F1 fell, where that is what its bar is about."""
        return self.gauges[name].macro_f1_fell and self.binds_macro_f1(name)

    def binds_macro_f1(self, name: str) -> bool:
        return any(bar.is_on_classes for side in self.sides.values() if (bar := side.spec(name).bar))

    @property
    def binding(self) -> dict[str, Difference]:
        return {name: found for name, found in self.gauges.items() if self.binds(name)}

    @property
    def hinges_on_errors(self) -> list[str]:
        """The gauges that bind, and whose verdict is another without the program errors."""
        return [name for name, found in self.binding.items() if found.hinges_on_errors]

    @property
    def sides(self) -> dict[str, EvaluationResults]:
        return {"baseline": self.baseline, "candidate": self.candidate}

    @property
    def failed_sides(self) -> list[str]:
        """Those of which every run is a program error."""
        counts = {role: _outcomes(side) for role, side in self.sides.items()}
        return [role for role, reading in counts.items() if reading.program_errors == reading.total]

    @property
    def sentence(self) -> str:
        """Regressions come first, so that no gain can hide one. Built-in gauges without a bar are left out."""
        if not self.comparable:
            fields = ", ".join(difference.field for difference in self.differences)
            return f"A different experiment: {fields} must match."
        failed = [f"Every run of the {role} is a program error." for role in self.failed_sides]
        fell = [name for name, found in self.gauges.items() if found.macro_f1_fell and found.verdict != "regression"]
        if fell:
            failed.append(f"Macro-F1 fell on {', '.join(fell)}. By the mean score:")
        return " ".join([*failed, self._verdict() + self._errors_clause() + "."])

    def _verdict(self) -> str:
        if not self.binding:
            return "Undecided: no gauge of quality is compared"
        states = {name: found.state for name, found in self.binding.items()}
        if set(states.values()) == {"undecided"}:
            return "Undecided" if self.hinges_on_errors else "Undecided: no change stands out from the noise"
        text = _by_state(states)
        return f"{text[0].upper()}{text[1:]}"

    def _errors_clause(self) -> str:
        if not (names := self.hinges_on_errors):
            return ""
        errors = self.gauges[names[0]].program_errors
        rest = {name: other.state for name in names if (other := self.gauges[name].without_errors)}
        return f", with {errors.text}. Without the errors: {_by_state(rest)}"

    def advice(self) -> list[Advice]:
        """The ways out of a different experiment, and what would settle a verdict."""
        both = self.baseline.evaluation.pk, self.candidate.evaluation.pk
        advice = [replace(matching.WAYS[way], evaluations=both if way == "rescore" else ()) for way in self.ways]
        advice += self._retries()
        if any(found.withheld == "one_repeat" for found in self.binding.values()):
            advice += [
                Advice(Action.REPEAT, f"To confirm the gain, repeat the {role}", (side.evaluation.pk,))
                for role, side in self.sides.items()
                if side.evaluation.may_call_model and side.evaluation.repeats == 1
            ]
        return advice

    def _retries(self) -> Iterator[Advice]:
        """Recorded outputs would fail again, and nothing of a bundle runs here."""
        withheld = any(found.withheld == "program_errors" for found in self.binding.values())
        if not (self.comparable and (self.hinges_on_errors or withheld or self.failed_sides)):
            return
        for role, side in self.sides.items():
            evaluation = side.evaluation
            if not _outcomes(side).program_errors or evaluation.replays or evaluation.imported:
                continue
            if source := evaluation.rescore_of_id:
                text = f"To decide it, retry the errors of the {role}'s source, and then rescore that again"
                yield Advice(Action.RETRY, text, (source,))
            else:
                yield Advice(Action.RETRY, f"To decide it, retry the {role}'s errors", (evaluation.pk,))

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


def _by_state(states: dict[str, str]) -> str:
    named = {state: ", ".join(name for name in states if states[name] == state) for state in STATES}
    return "; ".join(f"{state} on {names}" for state, names in named.items() if names)


def _outcomes(results: EvaluationResults) -> Reading:
    """A reading that counts every program error and ineligible run, as a built-in gauge's does."""
    return results.reading(next((name for name in results.gauges if name in BUILT_IN), results.lead_gauge))


def _has_answered(results: EvaluationResults) -> bool:
    reading = _outcomes(results)
    return reading.program_errors + reading.ineligible < reading.total


def compare_evaluations(
    baseline: Evaluation, candidate: Evaluation, *, vary_model: bool = False, shared_cases: bool = False
) -> Comparison:
    require_finished(baseline, "baseline")
    require_finished(candidate, "candidate")
    found = Comparison(EvaluationPair(baseline, candidate))
    observed = all(map(_has_answered, found.sides.values()))
    found.notes += matching.notes(baseline, candidate, observed=observed)
    for role, side in found.sides.items():
        found.warnings += (f"{role.capitalize()}: {text}" for text in side.warnings)
        found.notes += (f"{role.capitalize()}: {each.sentence}" for each in side.amendments)
    found.warnings += matching.served_warnings(baseline, candidate)
    _match_cases(found, shared_cases)
    found.differences += matching.gauge_mismatches(baseline, candidate)
    models = list(matching.model_mismatches(baseline, candidate, observed=observed))
    if not vary_model:
        found.differences += models
    elif models:
        found.notes.append(f"The model is the subject: {', '.join(mismatch.field for mismatch in models)} changed.")
    if found.comparable:
        _compare_gauges(found)
        for name in found.binding:
            before, after = found.baseline.reading(name), found.candidate.reading(name)
            found.warnings += lost_bar(name, before, after)
            found.notes += reliability_change(name, before, after)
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
    if pairing.set_aside:
        found.notes.append(
            f"Cases are matched without {', '.join(pairing.set_aside)}: "
            "a field that a recorded program replays is an output, and no part of a case's identity."
        )
        found.warnings += _rewritten_for_scripts(found)
    if not (mismatches := list(matching.case_mismatches(old, new, pairing))):
        return
    if shared_cases and pairing.shared:
        found.notes.append(
            f"Only the {pairing.shared:,} unchanged cases that both have are compared, "
            f"of the baseline's {old.cases:,} and the candidate's {new.cases:,}."
        )
    else:
        edited = [Mismatch(f"cases.{key}", "as it was", "edited", "shared_cases") for key in pairing.changed[:5]]
        found.differences += mismatches + edited
        if pairing.edited_fields:
            found.notes.append(f"The edits are in {listing(pairing.edited_fields)}.")


def _rewritten_for_scripts(found: Comparison) -> Iterator[str]:
    """Nothing tells which fields an exec judge reads, so a field that was set aside may be its right answers."""
    own = {side.evaluation.program.declaration.get("recorded") for side in found.sides.values()}
    fields = [path for path in found.pairing.rewritten if path not in own]
    if fields and (scripts := [name for name, use in found.candidate.gauges.items() if use.version.kind == "exec"]):
        yield (
            f"The two differ in {listing(fields)}, which neither replays. If the script of {listing(scripts)} "
            "reads that, they were judged against different answers."
        )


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
                found.not_compared[name] = "The runs do not report it on both sides."
            else:
                found.gauges[name] = difference
    found.gauges = dict(sorted(found.gauges.items(), key=lambda each: (each[0] in BUILT_IN, not found.binds(each[0]))))
