"""The classes on an evaluation's page: the commonest confusions, each class's figures, the matrix, and its cases."""

from functools import cache
from html import escape
from typing import Any
from urllib.parse import quote

from django.core.paginator import Paginator
from django.http import HttpRequest
from django.utils.safestring import SafeString

from evalsite.pages.query import paginate, query_choice, query_int, query_text, query_with
from gauges.core.stats.classes import Classes
from runs.reports import classes as wording
from runs.results.evaluation_results import EvaluationResults
from runs.results.texts import readable

VIEWS = {"confusions": "Confusions", "table": "Each class", "matrix": "Matrix"}
CONFUSIONS, CLASSES_PER_PAGE, RUNS_PER_PAGE, CHARACTERS = 9, 100, 20, 300
# Up to the first number of classes the matrix is what opens. Beyond the second it is not drawn.
SMALL_MATRIX, LARGEST_MATRIX = 6, 200


def classes_context(request: HttpRequest, results: EvaluationResults) -> dict[str, Any]:
    """For the gauge that is asked for if it has classes, or else for the first that has."""
    found = {name: reading.classes for name, reading in results.readings.items() if reading.classes}
    if not found:
        return {}
    name = next(each for each in (query_text(request, "gauge"), results.lead_gauge, *found) if each in found)
    classes = found[name]
    view = query_choice(request, "classes", VIEWS, "matrix" if classes.count <= SMALL_MATRIX else "confusions")
    expected, given = request.GET.get("expected"), request.GET.get("label")

    def address(view: str, gauge: str = name) -> str:
        return query_with(request, gauge=gauge, classes=view, expected=None, label=None, runs=None)

    cells = _Cells(address(view), expected, given)
    context: dict[str, Any] = {
        "name": name,
        "figures": classes,
        "text": wording.macro_f1_text(classes),
        "view": view,
        "views": [(key, label, address(key)) for key, label in VIEWS.items()],
        "others": [(other, address(view, other)) for other in found if other != name],
        "closed": address(view),
        "largest": LARGEST_MATRIX,
    }
    if view == "confusions":
        mistakes = wording.commonest_confusions(classes, CONFUSIONS)
        context["confusions"] = [(each, cells.href(each.expected, each.given)) for each in mistakes]
    elif view == "table":
        page = Paginator(wording.worst_classes(classes), CLASSES_PER_PAGE).get_page(query_int(request, "rows") or 1)
        context |= {"page": page, "rows": [(wording.class_cells(*each), cells.href(each[0])) for each in page]}
    elif classes.count <= LARGEST_MATRIX:
        columns = [*(classes.confusion or ()), classes.other]
        context |= {"columns": columns, "matrix": cells.rows(classes, columns), "small": classes.count <= SMALL_MATRIX}
    if expected:
        runs = paginate(request, results.runs(gauge=name, expected=expected, label=given), RUNS_PER_PAGE, "runs")
        shown = [(run, readable(run.input, CHARACTERS), readable(run.output, CHARACTERS)) for run in runs]
        context["cell"] = {"expected": expected, "given": given, "page": runs, "runs": shown}
    return {"classes": context}


class _Cells:
    """Links to the cases of a class or of a cell. A template would take too long over thousands of them."""

    def __init__(self, base: str, expected: str | None, given: str | None) -> None:
        self._base, self._open = base, (expected, given)
        self._quoted, self._escaped = cache(lambda name: quote(name, safe="")), cache(escape)

    def href(self, expected: str, given: str | None = None) -> str:
        return f"{self._base}&{self._query(expected, given, '&')}"

    def _query(self, expected: str, given: str | None, joint: str) -> str:
        label = "" if given is None else f"{joint}label={self._quoted(given)}"
        return f"expected={self._quoted(expected)}{label}#class-cases"

    def rows(self, classes: Classes, columns: list[str]) -> list[tuple[str, str, SafeString]]:
        rows = []
        for expected, row in (classes.confusion or {}).items():
            total = sum(row.values())
            cells = (
                self._cell(expected, given, row[given], total) if given in row else "<td></td>" for given in columns
            )
            rows.append((expected, self.href(expected), SafeString("".join(cells))))
        return rows

    def _cell(self, expected: str, given: str, runs: int, total: int) -> str:
        kind, shade = "hit" if expected == given else "miss", min(3, int(4 * (runs / total) ** 0.5))
        current = ' aria-current="true"' if (expected, given) == self._open else ""
        href = f"{self._escaped(self._base)}&amp;{self._query(expected, given, '&amp;')}"
        title = f"{self._escaped(expected)} as {self._escaped(given)}: {runs:,} of {total:,}"
        return f'<td class="{kind} s{shade}"><a href="{href}" title="{title}"{current}>{runs:,}</a></td>'
