"""A field that says whether the run passed, such as a benchmark's reward or another tool's verdict."""

import re

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.text import Texts, is_blank, text_of
from gauges.core.wording import quoted

PASSES = ("true", "yes", "pass", "passed", "success", "ok", "correct")
FAILURES = ("false", "no", "fail", "failed", "failure", "incorrect")
# Inspect's grades: correct, incorrect, partly correct and no answer. They count only as capitals.
GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_NUMBER = re.compile(r"[0-9]*\.?[0-9]+(?:e-[0-9]+)?")


def credit(value: JSON) -> float | None:
    """From 0 for a failure to 1 for a pass. None if the value is no verdict."""
    text = text_of(value).strip()
    if text in GRADES:
        return GRADES[text]
    if (word := text.lower()) in (*PASSES, *FAILURES):
        return float(word in PASSES)
    return float(word) if _NUMBER.fullmatch(word) and float(word) <= 1 + TOLERANCE else None


class IsTrue(Check):
    """The candidate says that the run passed: it is true, 1, pass or the like."""

    def measure(self, texts: Texts) -> Result:
        value = texts.record.at(self.candidate)
        said = f"{self.candidate} is {'blank' if is_blank(value) else quoted(text_of(value))}"
        if (earned := credit(value)) is None:
            raise Unscorable(f"{said}, and not a verdict such as true or false, 1 or 0, pass or fail")
        if earned >= 1 - TOLERANCE:
            return PASSED
        return 0.0, f"{said}, and partial credit is no pass" if earned else said
