"""Loading the workspace's declarations. A check error leaves every gauge, metric and program as it was."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.conf import settings

from gauges.core.config import Config, DatasetConfig
from gauges.core.config_file import FILE_NAME, load_config
from gauges.core.errors import Refused
from gauges.core.graph import inputs_first
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.judges.contract import Sources
from gauges.core.sourcefiles import locate
from gauges.core.tables.layout import stated_layout
from gauges.core.tables.mapping import read_cases
from gauges.core.tables.survey import Stated, Survey
from gauges.core.wording import suggestion
from gauges.database import writing
from gauges.drafts import GaugeDraft, built_in_drafts, draft_gauge
from gauges.gauge_files import declared_in_files
from gauges.gauge_versions import store_gauges
from gauges.metric_versions import MetricDraft, draft_metrics, find_metric, store_metric
from gauges.models import Blob, Gauge, MetricVersion, Owner
from runs.actions.folding import Folding
from runs.actions.notices import note
from runs.datasets import importing
from runs.models import Dataset, Program
from runs.models.datasets import PINNED
from runs.programs.versions import ProgramDraft, draft_program, require_unclaimed, store_program


@dataclass
class SyncReport:
    """With any `errors`, no declaration was stored."""

    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @contextmanager
    def checking(self, subject: str = "") -> Iterator[None]:
        """Note a refusal and go on, so that one sync reports every check error."""
        try:
            yield
        except Refused as refusal:
            self.errors.append(f"{subject}: {refusal}" if subject else str(refusal))


def sync(check: bool = False) -> SyncReport:
    """Load evalsite.toml and the *.gauges files, or with `check` only check them. Check errors are in the report."""
    report = SyncReport()
    with report.checking():
        config = load_config(settings.WORKSPACE)
        metrics = _draft_metrics(config, report)
        gauges = _draft_gauges(config, metrics, report)
        drafts = _draft_programs(config, report)
        report.warnings += _warnings(config, gauges)
        for name, dataset in config.datasets.items():
            with report.checking(f"{FILE_NAME}: Dataset {name}"):
                _sync_dataset(name, dataset, report, check=check or bool(report.errors))
        if not check and not report.errors:
            report.changes += _store(config, metrics, gauges, drafts)
    return report


def require_sync() -> SyncReport:
    """Every action that runs a program or a judge begins here, so that it works on the files as they are."""
    report = sync()
    if report.errors:
        raise Refused("\n".join(report.errors))
    for line in [*report.changes, *(f"Warning: {text}" for text in report.warnings)]:
        note(line)
    return report


def _draft_metrics(config: Config, report: SyncReport) -> dict[str, MetricDraft]:
    drafts: dict[str, MetricDraft] = {}
    for name, versions in config.metrics.items():
        with report.checking(FILE_NAME):
            drafts |= {f"{name}@{draft.version}": draft for draft in draft_metrics(name, versions, Owner.FILE)}
    return drafts


def _draft_programs(config: Config, report: SyncReport) -> list[ProgramDraft]:
    drafts = []
    for name, program in config.programs.items():
        with report.checking(f"{FILE_NAME}: Program {name}"):
            require_unclaimed(name, Owner.FILE)
            drafts.append(draft_program(name, program, config))
    return drafts


def _draft_gauges(config: Config, metrics: dict[str, MetricDraft], report: SyncReport) -> dict[str, GaugeDraft]:
    def metric(name: str, version: str) -> dict[str, JSON]:
        return (metrics.get(f"{name}@{version}") or find_metric(f"{name}@{version}", declared=metrics)).definition

    sources = Sources(settings.WORKSPACE, config, metric)
    stored = {gauge.name: gauge for gauge in Gauge.objects.select_related("current")}
    drafts = built_in_drafts()
    specs = {name: draft.spec for name, draft in drafts.items()}
    for gauge in stored.values():
        if gauge.owner == Owner.DASHBOARD and not gauge.archived:
            specs[gauge.name] = gauge.spec
            with report.checking(f"Gauge {gauge.name}, declared on the dashboard"):
                uploaded = replace(sources, uploads=Blob.fetch(gauge.uploads))
                drafts[gauge.name] = draft_gauge(gauge.spec, uploaded, owner=gauge.owner, stored=gauge)
    for file, declared in declared_in_files(settings.WORKSPACE):
        spec = specs[declared.spec.name] = declared.spec
        with report.checking(f"{file}:{declared.line}: gauge {spec.name}"):
            drafts[spec.name] = draft_gauge(spec, sources, owner=Owner.FILE, file=file, stored=stored.get(spec.name))
    with report.checking():
        inputs_first(specs)
    return drafts


def _warnings(config: Config, gauges: dict[str, GaugeDraft]) -> Iterator[str]:
    known = {*config.program_names, *Program.objects.values_list("name", flat=True)}
    datasets = {PINNED, *config.datasets, *Dataset.objects.exclude(current=None).values_list("name", flat=True)}
    for name, gauge in gauges.items():
        for dataset in sorted(set(gauge.spec.datasets) - datasets):
            hint = suggestion(dataset, datasets)
            yield f"Gauge {name} is for dataset {dataset}, which is neither declared nor imported.{hint}"
        for program in sorted(set(gauge.spec.programs) - known):
            yield f"Gauge {name} is for {program}, which is not declared and has sent no run."
        for program, declared in config.programs.items():
            judged = program in (gauge.spec.programs or known)
            if judged and declared.model and declared.model == gauge.frozen.model:
                yield f"Gauge {name} has {declared.model} judge its own outputs from {program}, which it may favour."


def _sync_dataset(name: str, declared: DatasetConfig, report: SyncReport, *, check: bool) -> None:
    path = locate(settings.WORKSPACE, declared.file)
    parts = declared.model_dump(include={"id", "split", "input", "reference"})
    # Other keys count only when they are set, so a table without them keeps the mark that is stored for it.
    synced = fingerprint([_file_digest(path), parts | declared.model_dump(exclude_defaults=True)])
    stored = Dataset.objects.filter(name=name, owner=Owner.FILE, archived=False)
    if stored.filter(synced=synced).exists():
        return
    importing.require_unclaimed(name, Owner.FILE)
    stated = Stated(**parts, output=declared.output, repeat=declared.repeat, fact=declared.fact)
    layout = stated.reading(stated_layout(declared.rows, declared.columns, declared.encoding, declared.where))
    survey = Survey.of(path, declared.file, layout)
    outputs = [column for _, column in survey.output_columns(declared.output)]
    for (program, written), column in zip(declared.programs(), outputs, strict=True):
        if written != column:
            raise Refused(f'Write the output as "{program}={column}", which is how the field is spelt.')
    mapping, doubts = survey.choose_stated(stated)
    if mapping.repeat:
        programs = dict(declared.programs())
        folding = Folding(
            path, declared.file, name=name, mapping=mapping, outputs=programs, layout=layout, owner=Owner.FILE
        )
        if not check:
            imported = folding.store()
            stored.update(synced=synced)
            report.changes += [imported.sentence, *imported.notes]
        warnings = [*folding.folded.warnings, *doubts]
    elif check:
        for _ in read_cases(path, mapping, declared.file, layout, survey.remarks):
            pass
        warnings = [*survey.remarks.warnings.values(), *doubts]
    else:
        imported = importing.import_file(
            path, name=name, mapping=mapping, file_name=declared.file, layout=layout, owner=Owner.FILE, doubts=doubts
        )
        stored.update(synced=synced)
        report.changes.append(imported.sentence)
        warnings = list(imported.file_warnings)
    report.warnings += [f"Dataset {name}: {warning}" for warning in warnings]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _store(
    config: Config, metrics: dict[str, MetricDraft], gauges: dict[str, GaugeDraft], drafts: list[ProgramDraft]
) -> list[str]:
    changes = []
    with writing():
        kept = []
        for key, draft in metrics.items():
            metric, created = store_metric(draft, Owner.FILE)
            kept.append(metric.pk)
            if created:
                changes.append(f"Metric {key} is stored.")
        MetricVersion.objects.filter(owner=Owner.FILE).exclude(pk__in=kept).update(archived=True)
        for model, names in ((Gauge, gauges), (Program, config.program_names), (Dataset, config.datasets)):
            gone = model.objects.filter(owner=Owner.FILE, archived=False).exclude(name__in=list(names))
            changes += [f"{model.__name__} {name} is archived." for name in gone.values_list("name", flat=True)]
            gone.update(archived=True)
        edited = {gauge.name for gauge in Gauge.objects.filter(name__in=gauges) if _edited(gauge, gauges[gauge.name])}
        changes += store_gauges({name: draft for name, draft in gauges.items() if name not in edited})
        for program in drafts:
            changes += store_program(program, Owner.FILE)
    return changes


def _edited(gauge: Gauge, draft: GaugeDraft) -> bool:
    """Whether a page changed the gauge while this sync was checking it. That edit stands."""
    return draft.owner != Owner.FILE and Owner.DASHBOARD in (gauge.owner, draft.owner) and not draft.matches(gauge)
