"""The list of runs, and the page of one."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from evalsite.pages.query import paginate, query_day, query_int, query_text
from evalsite.pages.responses import has_seen, is_htmx
from evalsite.pages.run_filters import chosen_filter, filter_query, ignored_filters, is_grouped, linked_filters
from evalsite.pages.run_groups import grouped
from evalsite.pages.run_table import run_table
from evalsite.pages.tags.steps import rows_html
from gauges.core.jsontext import fields_of
from gauges.core.judges import KINDS
from runs.results.beside import run_side, runs_beside
from runs.results.evaluation_results import EvaluationResults
from runs.results.evaluations import find_evaluation
from runs.results.gauges import listed_gauges
from runs.results.live_grouping import live_fields
from runs.results.programs import program_names, programs_to_run
from runs.results.repeats import repeat_of
from runs.results.run_details import run_details
from runs.results.run_search import RESULTS, RunFilter, search_runs
from runs.results.runs import find_run
from runs.results.sessions import session_of
from runs.results.step_tree import step_tree
from runs.results.tools import recent_tools
from runs.results.workspace import evidence_stamp, has_runs, ignored_traces

MOST_FACTS = 20
RESULT_WORDS = {"error": "Any error"}


@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    if has_seen(request, stamp := evidence_stamp()):
        return HttpResponse(status=204)
    wanted, gauges, tools = chosen_filter(request), listed_gauges(), recent_tools()
    context = grouped(request, wanted) if is_grouped(request) else _listed(request, wanted)
    context |= {
        "stamp": stamp,
        "fields": live_fields(wanted.scope),
        "where": query_text(request, "where"),
        "wanted": wanted,
        "linked": linked_filters(request),
        "ignored": ignored_filters(request),
        "since": query_day(request, "since"),
        "until": query_day(request, "until"),
        "query": filter_query(request),
        "programs": program_names(),
        "ignored_traces": ignored_traces(),
        "gauges": list(dict.fromkeys([*(gauge.name for gauge in gauges), *filter(None, [wanted.gauge])])),
        "has_steps": tools is not None or wanted.tool or wanted.failed_step,
        "tools": list(dict.fromkeys([*(tools or ()), *filter(None, [wanted.tool])])),
        "judges": [gauge for gauge in gauges if gauge.version.kind in KINDS],
        "results": [(result, RESULT_WORDS.get(result, result.replace("_", " ").capitalize())) for result in RESULTS],
    }
    return render(request, "runs/list.html", context)


def _listed(request: HttpRequest, wanted: RunFilter) -> dict[str, Any]:
    listed = search_runs(wanted)
    page = paginate(request, listed.rows())
    table = run_table(list(page), wanted.gauge, wanted.text)
    return {"listed": listed, "page": page, "listing": table, "has_runs": bool(page) or has_runs()}


@require_safe
def run(request: HttpRequest, id: int) -> HttpResponse:
    if has_seen(request, stamp := evidence_stamp()):
        return HttpResponse(status=204)
    shown = find_run(id)
    evaluation = find_evaluation(number) if (number := query_int(request, "evaluation")) else None
    among = EvaluationResults(evaluation) if evaluation else search_runs(chosen_filter(request))
    details, tree = run_details(shown, evaluation), step_tree(shown)
    context = fields_of(details) | {
        "run": shown,
        "stamp": stamp,
        "evaluation": evaluation,
        "query": f"?evaluation={evaluation.pk}" if evaluation else filter_query(request),
        "place": among.place_of(shown.pk),
        "tree": tree,
        "node": tree.opened(query_int(request, "at")),
        "repeat": repeat_of(shown, evaluation),
        "session": session_of(shown),
        "facts": details.record.facts[:MOST_FACTS],
        "runnable": [each.name for each in programs_to_run() if each.current and each.current.kind != "recorded"],
    }
    return render(request, "runs/run.html", context)


@require_safe
def step(request: HttpRequest, id: int, number: int) -> HttpResponse:
    tree = step_tree(find_run(id))
    node = tree.numbered(number)
    if not is_htmx(request):
        return HttpResponseRedirect(reverse("run", args=[id], query={"at": number}, fragment="steps"))
    return render(request, "runs/step.html", {"run_id": id, "tree": tree, "node": node})


@require_safe
def step_rows(request: HttpRequest, id: int) -> HttpResponse:
    """The rows of a large tree that its page left out."""
    tree = step_tree(find_run(id))
    return HttpResponse(rows_html(tree, query_int(request, "from", 0), query_int(request, "to", len(tree.nodes))))


@require_safe
def beside(request: HttpRequest, id: int, other: int) -> HttpResponse:
    """`evaluation` holds both runs, or `baseline` the first and `candidate` the other."""
    found = {
        role: find_evaluation(number) if (number := query_int(request, role)) else None
        for role in ("evaluation", "baseline", "candidate")
    }
    first, second = find_run(id), find_run(other)
    pair = runs_beside(first, second, request.GET.getlist("skip"))
    sides = [
        run_side(first, found["baseline"] or found["evaluation"], pair),
        run_side(second, found["candidate"] or found["evaluation"], pair),
    ]
    context = found | {"pair": pair, "sides": sides, "same_input": sides[0].record.input == sides[1].record.input}
    return render(request, "runs/beside.html", context)
