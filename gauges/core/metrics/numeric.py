"""The check that compares numbers, which may stand in text."""

import re
from decimal import Context, Decimal
from fractions import Fraction
from typing import Literal, TypeVar

from pydantic import Field

from gauges.core.metrics.check import PASSED, Result, Unscorable
from gauges.core.metrics.comparing import Comparing
from gauges.core.metrics.numbers import numbers_in
from gauges.core.metrics.text import Text, Texts
from gauges.core.wording import quoted

# Edition 1's numbers. A hyphen that follows a word or a number, as in "3-5", is no minus sign.
_NUMBER = re.compile(
    r"(?:(?<![\w)])(?P<minus>[-−])[$€£]?)?"
    r"(?P<digits>\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?P<exponent>[eE][-+]?\d{1,3}(?!\d))?(?:/(?P<divisor>\d+))?"
)
_WELL_FORMED = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})+|\d*)(?:\.\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")
_LONGEST_NUMBER = 1000

T = TypeVar("T")


class NumericMatch(Comparing):
    """The candidate's last number equals the reference's."""

    tolerance: float = Field(0.0, ge=0, description="The largest difference that still counts as equal.")
    relative_tolerance: float = Field(0.0, ge=0, description="The same, as a share of the reference.")
    pick: Literal["last", "first", "only"] = Field("last", description="Which of a text's numbers counts.")
    decimal_comma: bool = Field(False, description="Numbers are written as 1.234,5.")

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        try:
            expected = self._read(reference)
        except ValueError as fault:
            raise Unscorable(f"{self.reference} {fault}") from None
        try:
            found = self._read(candidate)
        except ValueError as fault:
            return 0.0, f"the output {fault}"
        allowed = max(Decimal(repr(self.tolerance)), Decimal(repr(self.relative_tolerance)) * abs(expected))
        return PASSED if abs(found - expected) <= allowed else (0.0, f"expected {expected}, got {found}")

    def _read(self, text: Text) -> Decimal:
        if type(text.value) in (int, float):
            return Decimal(text.text)
        return self._read_plain(text) if text.edition == 1 else self._read_any(text)

    def _picked(self, numbers: list[T]) -> T:
        if not numbers:
            raise ValueError("has no number")
        if self.pick == "only" and len(numbers) > 1:
            raise ValueError(f"has {len(numbers)} numbers")
        return numbers[-1 if self.pick == "last" else 0]

    def _read_any(self, text: Text) -> Decimal:
        number = self._picked(numbers_in(text.prose, decimal_comma=self.decimal_comma))
        if (value := number.value) is not None:
            return _as_decimal(value)
        if re.fullmatch(r"-?\$?[\d.,]+", number.written):
            raise self._malformed(number.written, number.written.lstrip("-$"))
        raise ValueError(f"has {quoted(number.written)}, a notation that is not read as a number")

    def _malformed(self, written: str, digits: str) -> ValueError:
        style = "1.234,5" if self.decimal_comma else "1,234.5"
        if not self.decimal_comma and "," in digits and _WELL_FORMED.fullmatch(digits.translate(_SWAP_MARKS)):
            style += " (for a decimal comma, set decimal_comma = true or pick the common check for it)"
        return ValueError(f"has {quoted(written)}, which is not a number in the style of {style}")

    def _read_plain(self, text: Text) -> Decimal:
        match = self._picked(list(_NUMBER.finditer(text.text)))
        digits = match["digits"].translate(_SWAP_MARKS) if self.decimal_comma else match["digits"]
        divisor = Decimal(match["divisor"] or 1)
        if len(match[0]) > _LONGEST_NUMBER or not _WELL_FORMED.fullmatch(digits) or not divisor:
            raise self._malformed(match[0], digits)
        number = Decimal(("-" if match["minus"] else "") + digits.replace(",", "") + (match["exponent"] or ""))
        return number / divisor if match["divisor"] else number


def _as_decimal(value: Fraction) -> Decimal:
    """A whole number keeps all its digits."""
    if value.denominator == 1:
        return Decimal(value.numerator)
    return Context(prec=40).divide(Decimal(value.numerator), Decimal(value.denominator))
