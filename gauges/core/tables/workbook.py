"""Excel workbooks. openpyxl streams a sheet, and gives a long number's digits and a cell's format."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from gauges.core.errors import Refused
from gauges.core.tables.grid import SAMPLE_LINES, Line, read_grid
from gauges.core.tables.rows import MAX_ROW_CHARACTERS, Row, Source, unpacked_limit
from gauges.core.tables.sheet_gaps import Gaps

MAX_UNPACKED_BYTES = 2**30
MAX_SHEET_ROWS = 2**20
EXCEL_DIGITS = 15

# It warns of styles and extensions that it would drop on saving, and nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def read(source: Source) -> Iterator[Row]:
    with source.path.open("rb") as file:
        with _refusing_damage(source):
            limit = min(MAX_UNPACKED_BYTES, unpacked_limit(source.path.stat().st_size))
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > limit:
                raise Refused(f"{source.name} unpacks to more than {limit >> 20} MiB. Save it as CSV.")
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            if sheets:
                sheet = max(sheets, key=lambda sheet: min(2, _width(source, sheet)))
                start = 0
                for row in read_grid(source, lambda: _lines(source, sheet), ragged=True):
                    start = start or int(row.place.split()[1])
                    yield row
                _warn_of_gaps(source, sheet, start)


def _warn_of_gaps(source: Source, sheet: Any, start: int) -> None:
    """A merged title, above the first row, loses nothing."""
    with _refusing_damage(source), sheet._get_source() as xml:
        gaps = Gaps(xml, start)
    place = f"sheet {sheet.title}"
    if gaps.formulas.count:
        problem = f"a formula with no saved result is read as empty, in {gaps.formulas}."
        source.warn("formulas", place, f"{problem} Open the workbook in a spreadsheet and save it.")
    if gaps.merged.count:
        problem = f"of merged cells only the first has the value, and the rest are read as empty, in {gaps.merged}."
        source.warn("merged", place, f"{problem} Unmerge them and fill each.")


@contextmanager
def _refusing_damage(source: Source) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except Exception as fault:  # A damaged part fails in whichever parser meets it.
        problem = "is not a readable .xlsx workbook. Save it again as one, without a password."
        raise Refused(f"{source.name} {problem}") from fault


def _width(source: Source, sheet: Any) -> int:
    return max((sum(map(bool, cells)) for _, cells in islice(_lines(source, sheet), SAMPLE_LINES)), default=0)


def _lines(source: Source, sheet: Any) -> Iterator[Line]:
    # Some programs state a sheet's size wrongly, which would cut it short.
    sheet.reset_dimensions()
    with _refusing_damage(source):
        for number, row in enumerate(sheet.iter_rows(), 1):
            place = f"row {number} of sheet {sheet.title}"
            if number > MAX_SHEET_ROWS:
                raise source.refuse(place, f"a sheet may have {MAX_SHEET_ROWS:,} rows at most.")
            cells = [_text(cell) for cell in row]
            if sum(map(len, cells)) > MAX_ROW_CHARACTERS:
                raise source.too_long(place)
            yield place, cells


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return unescape(value)
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format)
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.datetime():
            return value.isoformat(sep=" ")
    return str(value)


def _number(value: float, number_format: str) -> str:
    if isinstance(value, int) and len(str(abs(value)).rstrip("0")) > EXCEL_DIGITS:
        return str(value)
    # Excel has rounded any longer number, and the exponent that this gives it shows that.
    text = f"{value:.{EXCEL_DIGITS}G}"
    return text.zfill(len(number_format)) if re.fullmatch("0+", number_format) and text.isdigit() else text
