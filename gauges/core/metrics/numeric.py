"""The check that compares numbers, which may stand in text."""

import re
from decimal import Decimal
from typing import Literal

from pydantic import Field

from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.text import Text, Texts
from gauges.core.wording import quoted

# A hyphen that follows a word or a number, as in "3-5", is no minus sign.
_NUMBER = re.compile(
    r"(?:(?<![\w)])(?P<minus>[-−])[$€£]?)?"
    r"(?P<digits>\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?P<exponent>[eE][-+]?\d{1,3}(?!\d))?(?:/(?P<divisor>\d+))?"
)
_WELL_FORMED = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_LONGEST_NUMBER = 1000


class NumericMatch(Check):
    """The candidate's last number equals the reference's."""

    needs = ("reference",)

    tolerance: float = Field(0.0, ge=0, description="The largest difference that still counts as equal.")
    relative_tolerance: float = Field(0.0, ge=0, description="The same, as a share of the reference.")
    pick: Literal["last", "first", "only"] = Field("last", description="Which of a text's numbers counts.")
    decimal_comma: bool = Field(False, description="Numbers are written as 1.234,5.")

    def measure(self, texts: Texts) -> Result:
        try:
            expected = self._read(self.filled_reference(texts))
        except ValueError as fault:
            raise Unscorable(f"{self.reference} {fault}") from None
        try:
            found = self._read(texts[self.candidate])
        except ValueError as fault:
            return 0.0, f"the output {fault}"
        allowed = max(Decimal(repr(self.tolerance)), Decimal(repr(self.relative_tolerance)) * abs(expected))
        return PASSED if abs(found - expected) <= allowed else (0.0, f"expected {expected}, got {found}")

    def _read(self, text: Text) -> Decimal:
        if type(text.value) in (int, float):
            return Decimal(text.text)
        matches = list(_NUMBER.finditer(text.text))
        if not matches:
            raise ValueError("has no number")
        if self.pick == "only" and len(matches) > 1:
            raise ValueError(f"has {len(matches)} numbers")
        match = matches[-1 if self.pick == "last" else 0]
        digits = match["digits"].translate(_SWAP_MARKS) if self.decimal_comma else match["digits"]
        divisor = Decimal(match["divisor"] or 1)
        if len(match[0]) > _LONGEST_NUMBER or not _WELL_FORMED.fullmatch(digits) or not divisor:
            style = "1.234,5" if self.decimal_comma else "1,234.5"
            if not self.decimal_comma and "," in digits and _WELL_FORMED.fullmatch(digits.translate(_SWAP_MARKS)):
                style += " (for a decimal comma, set decimal_comma = true or pick the common check for it)"
            raise ValueError(f"has {quoted(match[0])}, which is not a number in the style of {style}")
        number = Decimal(("-" if match["minus"] else "") + digits.replace(",", "") + (match["exponent"] or ""))
        return number / divisor if match["divisor"] else number
