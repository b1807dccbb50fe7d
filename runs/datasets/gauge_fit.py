"""Whether a gauge is about a program on a dataset, on pins or in live use, and which gauges an evaluation gets.

A *misfit* is the reason why it is not, worded to follow the gauge's name.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN, ViaLabels
from gauges.gauge_versions import active_gauges, find_gauge
from gauges.models import Gauge
from gauges.selection import applies, free_gauges, named_gauges, with_inputs
from runs.datasets.cases import describe_fields, lacking_field
from runs.datasets.labelled import LabelClaim, label_claim
from runs.models import DatasetVersion, Evaluation, EvaluationGauge
from runs.models.datasets import PINNED


class Reach:
    """Where a gauge's `datasets` and those of its inputs let it judge. Make one and ask it many times."""

    def __init__(self, gauge: Gauge) -> None:
        self.gauge = gauge
        # Every run has a ledger, so a built-in input limits nothing.
        self.inputs = [Reach(find_gauge(name)) for name in gauge.spec.inputs if name not in BUILT_IN]

    @property
    def is_limited(self) -> bool:
        return bool(self.gauge.spec.datasets or self._claim.others) or any(each.is_limited for each in self.inputs)

    def misfit(self, program: str, dataset: str | None, *, guess: bool = True) -> str | None:
        """`dataset` is None for live runs. Without `guess`, labels that might be another dataset's are kept out too."""
        if dataset is not None and dataset != PINNED:
            return self.dataset_misfit(dataset, guess=guess)
        return self._in_use(program, dataset) or self._of_inputs(each.misfit(program, dataset) for each in self.inputs)

    def dataset_misfit(self, dataset: str, *, guess: bool = True) -> str | None:
        """On any dataset but the pins, the program makes no difference."""
        own = self._on_dataset(dataset, guess)
        return own or self._of_inputs(each.dataset_misfit(dataset, guess=guess) for each in self.inputs)

    def is_elsewhere(self, dataset: str) -> bool:
        """Whether its own `datasets`, or an input's, keep it off a dataset. They do not decide about pins."""
        named = self.gauge.spec.datasets
        is_kept_off = bool(named) and dataset not in (*named, PINNED)
        return is_kept_off or any(each.is_elsewhere(dataset) for each in self.inputs)

    def lack(self, version: DatasetVersion) -> str | None:
        """Pinned cases are let off: like the live runs that they were, they may have no reference."""
        if not version.dataset.is_pinned and (path := lacking_field(version, self.gauge.version.paths)):
            return f"reads {path}, which dataset {version.dataset.name} lacks"
        return self._of_inputs(each.lack(version) for each in self.inputs)

    def _of_inputs(self, misfits: Iterable[str | None]) -> str | None:
        named = zip(self.inputs, misfits, strict=True)
        return next((f"has the input {each.gauge.name}, which {misfit}" for each, misfit in named if misfit), None)

    def _on_dataset(self, dataset: str, guess: bool) -> str | None:
        if self.gauge.spec.datasets:
            return None if dataset in self.gauge.spec.datasets else f"is for {self._datasets}, not {dataset}"
        claim, remedy = self._claim, "(give the gauge its datasets)"
        if dataset not in claim.others:
            return None
        if claim.home:
            return f"has labels for dataset {claim.home}, and {dataset} gives the same ids to other cases {remedy}"
        return None if guess else f"has labels whose ids mean different cases in {' and '.join(claim.others)} {remedy}"

    def _in_use(self, program: str, dataset: str | None) -> str | None:
        spec = self.gauge.spec
        if not spec.datasets or spec.programs or dataset in spec.datasets:
            return None
        if isinstance(spec.judge, ViaLabels):
            return f"has labels for {self._datasets}, not for live runs or pins"
        if program in self._evaluated:
            return None
        remedy = "(name the program in the gauge to include it)"
        return f"is for {self._datasets}, on which {program} has not been evaluated {remedy}"

    @property
    def _datasets(self) -> str:
        names = self.gauge.spec.datasets
        return f"dataset{'s' * (len(names) > 1)} {', '.join(names)}"

    @cached_property
    def _claim(self) -> LabelClaim:
        return label_claim(self.gauge)

    @cached_property
    def _evaluated(self) -> set[str]:
        names = [name for name in self.gauge.spec.datasets if name != PINNED]
        evaluations = Evaluation.objects.filter(dataset_version__dataset__name__in=names)
        return set(evaluations.values_list("program_version__program__name", flat=True).distinct())


def is_about(gauge: Gauge, program: str, dataset: str | None) -> bool:
    """Whether its readings say something about a program on a dataset, or with None about its live runs."""
    return applies(gauge, program) and Reach(gauge).misfit(program, dataset) is None


def live_gauges(program: str) -> list[Gauge]:
    """The gauges that judge a program's live runs unasked, each after its inputs."""
    return with_inputs(gauge for gauge in free_gauges(program) if is_about(gauge, program, None))


@dataclass(frozen=True)
class Subject:
    """A program on the cases of a dataset version. `pinned_from` are the programs whose pins those cases are."""

    program: str
    dataset: DatasetVersion
    pinned_from: Collection[str] = ()

    def misfit(self, gauge: Gauge, *, named: bool) -> str | None:
        reach, name = Reach(gauge), self.dataset.dataset.name
        misfit = reach.misfit(self.program, name, guess=named)
        # A new program is tried on another's pins before it has been evaluated anywhere.
        if misfit and self.pinned_from and not any(reach.misfit(maker, name) for maker in self.pinned_from):
            misfit = None
        return misfit or reach.lack(self.dataset)

    def require_fit(self, gauge: Gauge) -> None:
        if not applies(gauge, self.program):
            programs = ", ".join(gauge.spec.programs)
            raise Refused(f"Gauge {gauge.name} is for {programs}, not {self.program}.", field="gauges")
        if not (misfit := self.misfit(gauge, named=True)):
            return
        if misfit == Reach(gauge).lack(self.dataset):
            raise Refused(f"Gauge {gauge.name} {misfit}: {describe_fields(self.dataset)}", field="dataset")
        raise Refused(f"Gauge {gauge.name} {misfit}.", field="gauges")

    def require_own_bars(self) -> None:
        """A gauge of this dataset's own, whose field has gone, must not drop out and take its bar with it."""
        dataset = self.dataset.dataset
        judged = EvaluationGauge.objects.filter(evaluation__dataset_version__dataset=dataset)
        for gauge in free_gauges(self.program):
            lack = gauge.spec.bar and Reach(gauge).lack(self.dataset)
            if not lack or lack != self.misfit(gauge, named=False):
                continue
            if dataset.name in gauge.spec.datasets or judged.filter(version=gauge.version).exists():
                self.require_fit(gauge)


@dataclass(frozen=True)
class Choice:
    """Gauges, each after its inputs and the built-in ones last. `notes` say which were left out unasked, and why."""

    gauges: list[Gauge]
    notes: list[str]


def choose_gauges(
    subject: Subject,
    names: Sequence[str],
    metrics: Sequence[str],
    also: Sequence[Gauge] = (),
    checks: Sequence[Gauge] = (),
) -> Choice:
    """Those named and `checks`, which must all fit. With neither: those that fit among the free ones and `also`."""
    named = [*named_gauges(names, metrics), *checks]
    for gauge in named:
        subject.require_fit(gauge)
    offered = [*free_gauges(subject.program), *also]
    free = [gauge for gauge in offered if applies(gauge, subject.program) and not gauge.built_in]
    misfits = {gauge: misfit for gauge in free if (misfit := subject.misfit(gauge, named=False))}
    fitting = [gauge for gauge in free if gauge not in misfits]
    judged = [gauge for gauge in with_inputs(named or fitting) if not gauge.built_in]
    built_in = [gauge for gauge in active_gauges() if gauge.built_in]
    dataset = subject.dataset.dataset.name
    missed = {g.name: misfits[g] for g in misfits if g not in judged and not Reach(g).is_elsewhere(dataset)}
    # The form names all that fit. Whoever names fewer does not miss the rest.
    return Choice(judged + built_in, [_note(missed)] if missed and set(fitting) <= set(judged) else [])


def _note(misfits: dict[str, str]) -> str:
    """One sentence, with each reason once, since the gauges of one task tend to share theirs."""
    sharing = {misfit: [name for name in misfits if misfits[name] == misfit] for misfit in misfits.values()}
    if len(misfits) == 1:
        ((name, misfit),) = misfits.items()
        return f"Gauge {name} is left out: it {misfit}."
    reasons = (f"{'each of ' * (len(names) > 1)}{', '.join(names)} {misfit}" for misfit, names in sharing.items())
    return f"{len(misfits)} gauges are left out: {'; '.join(reasons)}."
