"""Importing a bundle, which is checked to its end before any of it is stored."""

from collections.abc import Iterable
from pathlib import Path

from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.gauge import spec_from_json
from gauges.core.jsontext import fingerprint
from gauges.core.judges import STD, kind_of
from runs.actions import protocols
from runs.actions.bundle_store import draft_of, store_bundle
from runs.comparisons import matching
from runs.evidence import bundle_format as shapes
from runs.evidence.bundle_format import damaged, read_bundle
from runs.models import Evaluation, Protocol
from runs.programs.callable import read_declaration
from runs.results.evaluations import find_evaluation


def import_bundle(path: Path, file_name: str | None = None) -> Evaluation:
    """Check a bundle to its end, then store it unless it is here. `file_name` stands for a temporary `path`."""
    name = file_name or path.name
    header, cases = read_bundle(path, name)
    _check_cases(header, cases, name)
    try:
        _check_header(header, name)
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration):
        raise damaged(name, "its header is incomplete") from None
    evaluation = Evaluation.objects.filter(uid=header.evaluation.uid).first() or store_bundle(header, path, name)
    if evaluation.revision != header.evaluation.revision:
        raise Refused(
            f"{name} holds evaluation {evaluation.pk}, but one of the two has been retried since. "
            f"Give the id {evaluation.pk} in place of the file, or delete that evaluation first.",
            field="file",
        )
    return find_evaluation(evaluation.pk)


def _check_cases(header: shapes.Header, cases: Iterable[shapes.BundledCase], name: str) -> None:
    repeats, gauges = list(range(1, header.evaluation.repeats + 1)), {gauge.name for gauge in header.gauges}
    digests = {}
    for case in cases:
        if case.id in digests or [run.repeat for run in case.runs] != repeats:
            raise damaged(name, f"case {case.id} does not have one run for each repeat")
        if any(run.observations.keys() - gauges for run in case.runs):
            raise damaged(name, f"case {case.id} is judged by a gauge that the bundle does not hold")
        digests[case.id] = fingerprint(case.data.to_json())
    found = protocols.cases_part(digests.values())
    stated = header.evaluation.protocol.get("cases")
    if stated != Protocol().having(cases=found).stored["cases"] or len(digests) != header.evaluation.cases:
        raise damaged(name, "its cases do not match their fingerprint")


def _check_header(header: shapes.Header, name: str) -> None:
    protocol = Protocol(header.evaluation.protocol)
    if protocol.having() != protocol:
        raise damaged(name, "its protocol does not match its fingerprint")
    check_name(header.program.name, "program")
    check_name(protocol.dataset.name, "dataset")
    read_declaration(header.program.declaration)
    stated = {gauge.name: gauge.fingerprint for gauge in header.gauges}
    judged = {}
    for gauge in header.gauges:
        draft = draft_of(gauge)
        identity = draft.fingerprint({source: stated[source] for source in draft.spec.inputs})
        if identity != gauge.fingerprint or {draft.spec.name, spec_from_json(gauge.in_force).name} != {gauge.name}:
            raise damaged(name, f"gauge {gauge.name} does not match its fingerprint")
        if kind_of(draft.spec) != STD:
            judged[gauge.name] = identity
    listed = {name: gauge.version for name, gauge in protocol.gauges.versions.items()}
    if judged != listed or len(stated) != len(header.gauges):
        raise damaged(name, "its gauges are not those of its protocol")
    # Comparing it with itself reads every part of the protocol that a later comparison will.
    unsaved = Evaluation(protocol=protocol, observed=header.evaluation.observed)
    for compare in (matching.gauge_mismatches, matching.model_mismatches, matching.notes):
        list(compare(unsaved, unsaved))
