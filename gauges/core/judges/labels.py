"""The judge that looks a run's scenario up in a file of labels."""

import unicodedata

from gauges.core import sourcefiles
from gauges.core.decision import Judgment, Status, read_decision, skipped
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaLabels
from gauges.core.jsontext import JSON, as_text, canonical, loads
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.record import Record
from gauges.core.tables.fields import find_field
from gauges.core.tables.keyed import read_keyed
from gauges.core.typed import parse_number
from gauges.core.wording import listing, quoted

STORED_FILE = "labels.json"

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "pass", "passed", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "fail", "failed", "falsch", "faux", "falso"), False),
}


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    """Freezes the labels and not the file's bytes, so that saving it again makes no new version."""
    assert isinstance(gauge.judge, ViaLabels)
    name = gauge.judge.file
    content = sources.uploads[name] if name in sources.uploads else sourcefiles.read(sources.workspace, name)
    labels: dict[str, JSON] = {}
    places: dict[str, str] = {}
    for key, row in read_keyed(content, name, ("scenario", "id", "case", "case_id"), bare="ok"):
        scenario = _composed(key)
        try:
            label = _label(row.values, gauge)
            if label and labels.setdefault(scenario, label) != label:
                raise Refused(f"{quoted(scenario)} has another label on {places[scenario]}. Keep one of the two.")
        except Refused as refusal:
            raise Refused(f"{name}, {row.place}: {refusal}", field=refusal.field) from None
        if label:
            places.setdefault(scenario, row.place)
    if not labels:
        raise Refused(f'{name} holds no labels. Fill in "ok" or "score" for at least one scenario.')
    return Frozen({"labels": len(labels)}, {STORED_FILE: canonical(labels).encode()})


def _label(values: dict[str, JSON], gauge: GaugeSpec) -> dict[str, JSON]:
    """A row as a decision, which is empty if nobody has labelled it yet."""
    fields = {"ok": find_field(values, ["ok", "passed"])}
    if gauge.chance_field not in (None, "ok", "passed"):
        fields[str(gauge.chance_field)] = find_field(values, [str(gauge.chance_field)])
    fields |= {key: find_field(values, [key]) for key in ("score", "skip")}
    if values and not any(fields.values()):
        raise Refused(f'a label needs "ok" or "score", but the fields are {listing(values)}.')
    label: dict[str, JSON] = {}
    for key, field in fields.items():
        if field is not None and not _is_blank(value := values[field]):
            label[key] = parse_number(as_text(value)) if key == "score" else _boolean(value, field)
    if not label.get("skip"):
        label.pop("skip", None)
    if not label:
        return label
    if (field := find_field(values, ["reason"])) and not _is_blank(values[field]):
        label["reason"] = _composed(as_text(values[field]).strip().replace("\r\n", "\n"))
    if (judgment := read_decision(label, gauge)).status == Status.JUDGE_ERROR:
        raise Refused(judgment.reason)
    return label


def _is_blank(value: JSON) -> bool:
    return value is None or not as_text(value).strip()


def _boolean(value: JSON, field: str) -> bool:
    text = as_text(value).strip()
    if text.lower() not in _BOOLEANS:
        raise Refused(f"{quoted(field)} must be true or false (or yes, no, 1, 0), not {quoted(text)}.", field=field)
    return _BOOLEANS[text.lower()]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


class LabelsJudge:
    def __init__(self, gauge: GaugeSpec, labels: dict[str, JSON]) -> None:
        self.gauge = gauge
        self.labels = labels

    async def judge(self, record: Record) -> Judgment:
        if record.scenario is None:
            return skipped("The run has no scenario to look up a label by.")
        if (label := self.labels.get(_composed(record.scenario))) is None:
            return skipped(f"The scenario {quoted(record.scenario)} has no label.")
        return read_decision(label, self.gauge)

    async def close(self) -> None:
        pass


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    return LabelsJudge(gauge, loads(frozen.files[STORED_FILE].decode()))
