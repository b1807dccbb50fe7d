"""A gate's result for CI: JUnit XML for the test view, and Markdown for a pull request."""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from gauges.core.stats.precision import interval_text
from runs.comparisons.ci_gate import Check, CiGate
from runs.comparisons.comparison import NAMED_CASES, Comparison
from runs.reports import wording
from runs.results.arrays.frame import Frame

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


def junit(gate: CiGate) -> str:
    """A test for each check. Cases are not tests: a gate may pass while some of them fail."""
    suite = _suite(wording.title(gate.evaluation), gate.checks, gate.comparison)
    ElementTree.SubElement(suite, "system-out").text = "\n".join([*gate.evaluation.warnings, *gate.advice])
    return _xml(suite)


def refusal_junit(reason: str) -> str:
    return _xml(_suite("evalsite", [Check("experiment", None, False, reason)], None))


def _suite(name: str, checks: list[Check], comparison: Comparison | None) -> ElementTree.Element:
    suite = ElementTree.Element("testsuite", name=name, tests=str(len(checks)))
    for check in checks:
        case = ElementTree.SubElement(suite, "testcase", classname=check.gauge or "evalsite", name=NAMES[check.kind])
        details = [check.text]
        if comparison and check.kind in ("regression", "drop") and (broke := _broke(comparison, check.gauge or "")):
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


def _broke(comparison: Comparison, name: str) -> str:
    broke = comparison.gauges[name].broke
    return wording.some_of(comparison.case_keys(broke), len(broke), NAMED_CASES)


def summary(gate: CiGate) -> str:
    return "\n\n".join(filter(None, _blocks(gate))) + "\n"


def refusal_summary(reason: str) -> str:
    return f"## Refused\n\n{_listed(reason.splitlines())}\n"


def _blocks(gate: CiGate) -> Iterator[str]:
    evaluation, comparison = gate.evaluation, gate.comparison
    yield f"## {OUTCOMES[gate.exit_code]}"
    yield _text(f"{wording.title(evaluation)} · {wording.extent(evaluation)}")
    yield _listed([check.text for check in gate.failures])
    rows = [
        [
            name,
            wording.mean_text(name, reading),
            interval_text(reading["interval"]),
            wording.scored_text(reading),
            wording.bar_text(reading["bar"]) if reading["bar"] else "",
        ]
        for name, reading in Frame(evaluation).summary().items()
        if wording.worth_showing(name, reading)
    ]
    yield _table(("gauge", "mean", "95% interval", "runs", "bar"), rows)
    if comparison is None:
        yield _listed(evaluation.warnings)
        return
    yield "### Against the baseline"
    yield _text(f"{wording.title(comparison.baseline.evaluation)}. {comparison.sentence}")
    yield _table(wording.DIFFERENCE_COLUMNS, [wording.difference_cells(*found) for found in comparison.gauges.items()])
    yield _listed([*comparison_notes(comparison, NAMED_CASES), *gate.advice])


def comparison_notes(comparison: Comparison, most_cases: int) -> list[str]:
    """All that a table of differences leaves unsaid."""
    notes = []
    for name, found in comparison.gauges.items():
        if len(found.broke):
            broke = wording.some_of(comparison.case_keys(found.broke), len(found.broke), most_cases)
            notes.append(f"{name}, from pass to fail: {broke}")
    bound = {name: found for name, found in comparison.gauges.items() if comparison.binds(name)}
    for name in bound:
        for role, side in (("baseline", comparison.baseline), ("candidate", comparison.candidate)):
            if wording.shortfalls(reading := side.reading(name).to_json()):
                notes.append(f"{name} in the {role}: {wording.scored_text(reading)}.")
    for note in dict.fromkeys(note for found in bound.values() for note in found.notes):
        notes.append(f"{', '.join(name for name, found in bound.items() if note in found.notes)}: {note}")
    notes += [
        f"{name} has no bar, so its regression is shown but does not fail the gate."
        for name in comparison.having("regression")
        if name not in bound
    ]
    for reason in dict.fromkeys(comparison.not_compared.values()):
        names = ", ".join(name for name, why in comparison.not_compared.items() if why == reason)
        notes.append(f"Not compared: {names}. {reason}")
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
