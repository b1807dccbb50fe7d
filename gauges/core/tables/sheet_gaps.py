"""Cells that a workbook shows as filled and stores as empty. openpyxl's streaming reader tells of neither kind."""

from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from openpyxl.utils import get_column_letter, range_boundaries

from gauges.core.wording import and_more

SHOWN = 5


@dataclass
class Places:
    first: list[str] = field(default_factory=list)
    count: int = 0

    def add(self, place: str) -> None:
        self.count += 1
        if self.count <= SHOWN:
            self.first.append(place)

    def __str__(self) -> str:
        return ", ".join(self.first) + and_more(self.count - SHOWN)


class Gaps:
    """A sheet's formulas with no saved result, and its merged ranges that reach the row `start` or below."""

    def __init__(self, xml: IO[bytes], start: int) -> None:
        self.start = start
        self.formulas, self.merged = Places(), Places()
        self.row = self.column = 0
        self.cell: dict[str, str] = {}
        self.tag = ""
        self.has_formula = self.has_result = False
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._open, self._close
        parser.CharacterDataHandler = self._text
        parser.ParseFile(xml)

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        self.tag = name.rpartition(":")[2]
        match self.tag:
            case "row":
                self.row, self.column = int(float(attributes.get("r", self.row + 1))), 0
            case "c":
                self.cell, self.column = attributes, self.column + 1
                self.has_formula = self.has_result = False
            case "f":
                self.has_formula = True
            case "v" | "is":
                # Empty text is a result too, as of =IF(A1, "x", "").
                self.has_result = self.cell.get("t") in ("str", "inlineStr")
            case "mergeCell" if (range_boundaries(attributes["ref"])[3] or self.start) >= self.start:
                self.merged.add(attributes["ref"])

    def _text(self, text: str) -> None:
        self.has_result |= self.tag == "v"

    def _close(self, name: str) -> None:
        self.tag = ""
        if name.rpartition(":")[2] == "c" and self.has_formula and not self.has_result:
            self.formulas.add(self.cell.get("r") or f"{get_column_letter(self.column)}{self.row}")
