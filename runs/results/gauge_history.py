"""What a gauge's versions hold, and what differs from one to the next."""

import json
from dataclasses import dataclass
from itertools import pairwise

from gauges.core.judges.labels import STORED_FILE
from gauges.core.language import render
from gauges.models import Blob, Gauge, GaugeVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.lists import Listing
from runs.results.scopes import gauge_scope
from runs.results.selections import Selection

LONGEST_SHOWN_FILE = 100_000


@dataclass(frozen=True)
class TextChange:
    part: str
    old: str
    new: str


@dataclass(frozen=True)
class VersionStep:
    """A version, and its `changes` from the `earlier` one. Only the current version's `text` has a bar."""

    version: GaugeVersion
    earlier: GaugeVersion | None
    text: str
    runs: int
    changes: list[TextChange]


@dataclass(frozen=True)
class StoredFile:
    """`text` is empty for a file that is too long, or is not text."""

    path: str
    uploaded: bool
    size: int
    text: str


def version_steps(gauge: Gauge) -> Listing[VersionStep]:
    """Newest first."""

    def load(pairs: list[tuple[GaugeVersion, GaugeVersion | None]]) -> list[VersionStep]:
        snapshot = Snapshot()
        return [
            VersionStep(
                version,
                earlier,
                render(gauge.spec if version.pk == gauge.current_id else version.spec.without_bar()),
                Selection(snapshot, gauge_scope(gauge), version).count(),
                _changes_between(earlier, version) if earlier else [],
            )
            for version, earlier in pairs
        ]

    return Listing(list(pairwise([*gauge.versions.order_by("-number"), None])), load)


def stored_files(gauge: Gauge) -> Listing[StoredFile]:
    """An upload of labels is given as it came, since that is the file to put in git."""

    def load(digests: list[tuple[str, str]]) -> list[StoredFile]:
        return [
            StoredFile(path, path in gauge.uploads, len(content), text_of(content))
            for path, content in Blob.fetch(dict(digests)).items()
        ]

    def text_of(content: bytes) -> str:
        return content.decode(errors="replace") if len(content) < LONGEST_SHOWN_FILE and 0 not in content else ""

    return Listing(list((gauge.uploads if gauge.version.kind == "labels" else gauge.version.files).items()), load)


def uploads_of(gauge: Gauge) -> dict[str, bytes]:
    """The files that it was given on a page or through the API."""
    return Blob.fetch(gauge.uploads)


def _changes_between(old: GaugeVersion, new: GaugeVersion) -> list[TextChange]:
    paths = [path for path in sorted({*old.files, *new.files}) if old.files.get(path) != new.files.get(path)]
    before, after = _parts(old, paths), _parts(new, paths)
    return [TextChange(part, before[part], after[part]) for part in before if before[part] != after[part]]


def _parts(version: GaugeVersion, paths: list[str]) -> dict[str, str]:
    files = Blob.fetch({path: version.files[path] for path in paths if path in version.files})
    inputs = GaugeVersion.objects.filter(id__in=version.inputs.values()).values_list("gauge__name", "number")
    parts = {
        "Gauge text": render(version.spec.without_bar()),
        "Field that passes": version.spec.chance_field or "",
        "Definition": json.dumps(version.definition, indent=2, ensure_ascii=False, sort_keys=True),
        "Inputs": "\n".join(f"{name} v{number}" for name, number in sorted(inputs)),
    }
    texts = {path: files.get(path, b"").decode(errors="backslashreplace") for path in paths}
    if version.kind == "labels" and STORED_FILE in texts:
        labels = json.loads(texts[STORED_FILE])
        texts[STORED_FILE] = "\n".join(f"{key}: {json.dumps(labels[key], ensure_ascii=False)}" for key in labels)
    return parts | {f"File {path}": text for path, text in texts.items()}
