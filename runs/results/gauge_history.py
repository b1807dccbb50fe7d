"""What differs between two versions of a gauge."""

import json
from dataclasses import dataclass

from gauges.core.judges.labels import STORED_FILE
from gauges.core.language import render
from gauges.models import Blob, GaugeVersion


@dataclass(frozen=True)
class Change:
    part: str
    old: str
    new: str


def changes_between(old: GaugeVersion, new: GaugeVersion) -> list[Change]:
    paths = [path for path in sorted({*old.files, *new.files}) if old.files.get(path) != new.files.get(path)]
    before, after = _parts(old, paths), _parts(new, paths)
    return [Change(part, before[part], after[part]) for part in before if before[part] != after[part]]


def _parts(version: GaugeVersion, paths: list[str]) -> dict[str, str]:
    files = Blob.fetch({path: version.files[path] for path in paths if path in version.files})
    inputs = GaugeVersion.objects.filter(id__in=version.inputs.values()).values_list("gauge__name", "number")
    parts = {
        "Gauge text": render(version.spec),
        "Definition": json.dumps(version.definition, indent=2, ensure_ascii=False, sort_keys=True),
        "Inputs": "\n".join(f"{name} v{number}" for name, number in sorted(inputs)),
    }
    texts = {path: files.get(path, b"").decode(errors="backslashreplace") for path in paths}
    if version.kind == "labels" and STORED_FILE in texts:
        labels = json.loads(texts[STORED_FILE])
        texts[STORED_FILE] = "\n".join(f"{key}: {json.dumps(labels[key], ensure_ascii=False)}" for key in labels)
    return parts | {f"File {path}": text for path, text in texts.items()}
