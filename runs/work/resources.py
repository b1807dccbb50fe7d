"""Opening the programs and judges that a drain needs, once each, and closing them after."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet

from gauges.core import judges
from gauges.core.config_file import load_config
from gauges.core.decision import Judgment, judge_error
from gauges.core.errors import Refused
from gauges.core.judges.contract import JudgeFunction
from gauges.core.providers.prices import split_model
from gauges.core.record import Record
from gauges.models import GaugeVersion
from gauges.runtime import open_runtime
from runs.datasets.gauge_fit import live_gauges
from runs.evidence.scoring import GaugeRules
from runs.models import Evaluation, Observation, Run
from runs.programs.launch import config_of, launch
from runs.results.estimates import is_free, program_is_costly
from runs.work.accounts import Meter
from runs.work.runner import Step, Work

RECENT_CALLS = 200


class Resources:
    """The open programs and judges of one drain, and the `providers` that they call."""

    def __init__(self, evaluation: Evaluation | None) -> None:
        """Any member speaks for a set, whose judges are opened once for all."""
        self._evaluation = evaluation
        self.runtime = open_runtime()
        self.providers: set[str] = set()
        self.closers: list[Callable[[], Awaitable[None]]] = [self.runtime.models.close]
        self._steps: dict[int, Step] = {}

    def for_live_runs(self, program: str) -> Work:
        """Uses the current gauges and settings, because under steady traffic a drain outlives edits to them."""
        versions = [gauge.version for gauge in live_gauges(program) if not gauge.built_in]
        if any(version.pk not in self._steps for version in versions):
            self.runtime = replace(self.runtime, config=load_config(settings.WORKSPACE))
        return Work(self._open_steps(versions, forgiving=True))

    def for_judging(self, evaluation: Evaluation) -> Work:
        uses = evaluation.gauges.select_related("version")
        return Work(self._open_steps((use.version for use in uses), forgiving=False))

    def for_pass(self, evaluation: Evaluation, repeat: int) -> Work:
        """Each repeat gets a fresh program process, so that drift between passes can show."""
        version = evaluation.program
        steps = self.for_judging(evaluation).steps
        program = launch(version, self.runtime, concurrency=evaluation.concurrency, seed=evaluation.seed, repeat=repeat)
        if evaluation.replays or (version.uses_model is False and evaluation.spend_cap is None):
            return Work(steps, program)
        declared, config = config_of(version), self.runtime.config
        if program.provider is not None:
            self.providers.add(program.provider)
        costly = program_is_costly(declared, config) or evaluation.program_spend > 0
        # A set may hold one program on several models, and each has its own costs and refusals.
        model = f" on {declared.model}" if evaluation.set_id and version.kind == "prompt" else ""
        meter = Meter(
            f"Program {version.program.name}{model}",
            program.provider,
            costly,
            is_program=True,
            suspect=bool(version.uses_model and not declared.model and not program.provider),
            dearest=self._dearest(Run.objects.filter(program_version=version)),
            refused_before=evaluation.refused,
            among_others=evaluation.set_id is not None,
        )
        return Work(steps, program, meter, asyncio.Semaphore(program.concurrency))

    async def share_paces(self, shares: Mapping[str, int]) -> None:
        """On the pipeline's loop. A provider's requests per minute are shared as its concurrency is."""
        for name, share in shares.items():
            self.runtime.models.paces[name].share = max(share, 1) / self.runtime.config.providers[name].concurrency

    def _dearest(self, earlier: QuerySet[Run] | QuerySet[Observation]) -> float:
        if self._evaluation is None or self._evaluation.spend_cap is None:
            return 0.0
        return max(filter(None, earlier.order_by("-id").values_list("spend", flat=True)[:RECENT_CALLS]), default=0.0)

    def _open_steps(self, versions: Iterable[GaugeVersion], *, forgiving: bool) -> list[Step]:
        steps = []
        for version in versions:
            if version.kind == judges.STD:
                continue
            if version.pk not in self._steps:
                scorer = GaugeRules.of_version(version)
                judge = self._open_judge(version, forgiving=forgiving)
                self._steps[version.pk] = Step(version.pk, version.spec.name, scorer, judge, self._meter(version))
            steps.append(self._steps[version.pk])
        return steps

    def _open_judge(self, version: GaugeVersion, *, forgiving: bool) -> JudgeFunction:
        """An evaluation pauses for a judge that cannot start. Live runs cannot wait, so there it is a judge error."""
        try:
            judge = judges.open_judge(version.spec, version.frozen(), self.runtime)
        except Refused as refusal:
            reason = f"Gauge {version.spec.name} cannot judge. {refusal}"
            if not forgiving:
                raise Refused(reason) from None

            async def refuse(record: Record) -> Judgment:
                return judge_error(reason)

            return refuse
        self.closers.append(judge.close)
        return judge.judge

    def _meter(self, version: GaugeVersion) -> Meter | None:
        if version.model is None:
            return None
        provider, _ = split_model(self.runtime.config, version.model)
        self.runtime.models.prepare(provider)
        costly = not is_free(self.runtime.config, version.model)
        self.providers.add(provider)
        dearest = self._dearest(Observation.objects.filter(gauge_version=version))
        refused = self._evaluation.refused if self._evaluation else 0
        return Meter(f"Gauge {version.spec.name}", provider, costly, dearest=dearest, refused_before=refused)
