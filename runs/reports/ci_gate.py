"""The CI gate's result as files: JUnit XML for the test view, and Markdown for a pull request."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from runs.comparisons.ci_gate import CiCheck, CiGate
from runs.comparisons.comparison import NAMED_CASES, Comparison
from runs.reports import wording
from runs.reports.classes import change_text, macro_f1_text
from runs.reports.evaluation_wording import headline
from runs.reports.reliability import reliability_text

OUTCOMES = ("The gate passes", "The gate fails", "The gate refuses: a different experiment")
NAMES = {
    "finished": "the evaluation finished",
    "bar": "the bar holds",
    "experiment": "the same experiment",
    "regression": "no regression",
    "drop": "no fall past --max-drop",
}
# XML 1.0 has no way to write these, not even as references.
NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(gate: CiGate, advice: list[str]) -> str:
    """A test for each check. Cases are not tests: a gate may pass while some of them fail."""
    evaluation = gate.results.evaluation
    suite = _suite(wording.title(evaluation), gate.checks, gate.comparison)
    ElementTree.SubElement(suite, "system-out").text = "\n".join([*_remarks(gate), *advice])
    return _xml(suite)


def _remarks(gate: CiGate) -> list[str]:
    return [*gate.results.warnings, *(each.sentence for each in gate.results.amendments)]


def refusal_junit(reason: str) -> str:
    return _xml(_suite("evalsite", [CiCheck("experiment", None, False, reason)], None))


def _suite(name: str, checks: list[CiCheck], comparison: Comparison | None) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=name, tests=str(len(checks)))
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.gauge or "evalsite", name=NAMES[check.kind])
        details = [check.text]
        if (
            comparison
            and check.gauge
            and check.kind in ("regression", "drop")
            and (broke := _broke(comparison, check.gauge))
        ):
            details.append(f"From pass to fail: {broke}")
        tag = "system-out" if check.passed else "error" if check.kind == "experiment" else "failure"
        said = {} if check.passed else {"message": check.text, "type": check.kind}
        ElementTree.SubElement(case, tag, said).text = "\n".join(details)
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    return suite


def _xml(suite: ElementTree.Element) -> str:
    root = ElementTree.Element("testsuites", {key: suite.attrib[key] for key in ("tests", "failures", "errors")})
    root.append(suite)
    ElementTree.indent(root)
    text = NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _broke(comparison: Comparison, name: str, most: int = NAMED_CASES) -> str:
    return wording.some_of(comparison.pair.broken_cases(name), most)


def summary(gate: CiGate, advice: list[str]) -> str:
    return "\n\n".join(filter(None, _blocks(gate, advice))) + "\n"


def refusal_summary(reason: str) -> str:
    return f"## Refused\n\n{_listed(reason.splitlines())}\n"


def _blocks(gate: CiGate, advice: list[str]) -> Iterator[str]:
    evaluation, comparison = gate.results.evaluation, gate.comparison
    yield f"## {OUTCOMES[gate.exit_code]}"
    yield _text(f"{wording.title(evaluation)} · {wording.extent(gate.results)}")
    yield _text(headline(gate.results))
    yield _listed([check.text for check in gate.failures])
    rows = [
        [
            name,
            wording.mean_text(name, reading),
            wording.mean_interval_text(name, reading),
            wording.scored_text(reading),
            reading.bar.sentence if reading.bar else "",
        ]
        for name, reading in wording.readings_to_show(gate.results).items()
    ]
    yield _table(("gauge", "mean", "95% interval", "runs", "bar"), rows)
    readings = gate.results.readings
    yield _listed([f"{name}: {macro_f1_text(found.classes)}" for name, found in readings.items() if found.classes])
    yield _listed([f"{name}: {text}" for name, found in readings.items() if (text := reliability_text(found))])
    if comparison is None:
        yield _listed(_remarks(gate))
        return
    yield "### Against the baseline"
    yield _text(f"{wording.title(comparison.baseline.evaluation)}. {comparison.sentence}")
    yield _table(wording.DIFFERENCE_COLUMNS, [wording.difference_cells(*found) for found in comparison.gauges.items()])
    yield _listed([*comparison_notes(comparison, NAMED_CASES), *advice])


def comparison_notes(comparison: Comparison, most_cases: int) -> list[str]:
    """All that a table of differences leaves unsaid."""
    bound = comparison.binding
    # The first note is the one on the verdict.
    notes = [
        f"{name}: {found.notes[0]}"
        for name, found in comparison.gauges.items()
        if found.held_back and name not in bound
    ]
    notes += [
        f"{name}, from pass to fail: {broke}"
        for name in comparison.gauges
        if (broke := _broke(comparison, name, most_cases))
    ]
    notes += [f"{name}: {change_text(found.classes)}." for name, found in comparison.gauges.items() if found.classes]
    for name in bound:
        for role, side in comparison.sides.items():
            if wording.shortfalls(reading := side.reading(name)):
                notes.append(f"{name} in the {role}: {wording.scored_text(reading)}.")
    stated = wording.merged_notes(
        (name, note) for name, found in bound.items() for note in wording.difference_notes(name, found)
    )
    notes += [f"{names}: {note}" for names, note in stated]
    notes += [
        f"{name} has no bar, so its regression is shown but does not fail the gate."
        for name in comparison.having("regression")
        if name not in bound
    ]
    notes += [f"Not compared: {names}. {why}" for names, why in wording.merged_notes(comparison.not_compared.items())]
    return [*notes, *comparison.notes, *(f"Warning: {text}" for text in comparison.warnings)]


def _table(columns: Sequence[str], rows: list[list[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *([_text(cell).replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"- {_text(item)}" for item in items)


def _text(text: str) -> str:
    """A word that could be markup, a link, a mention or a reference is put in a code span, where it is none."""
    return " ".join(map(_word, NOT_XML.sub("\ufffd", text).split()))


def _word(word: str) -> str:
    if (
        re.fullmatch(r"\(?(?:(?:[-+]{0,2}|[<>](?=\d))[^\W_]+(?:[-_.,'(][^\W_]+)*%?|·|–|=)\)?[.,:;]?", word)
        and "www." not in word.lower()
    ):
        return word
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    padding = " " if "`" in word else ""
    return fence + padding + word + padding + fence
