"""Forgetting live runs: the address says which, the page counts them, and its button removes what it counted."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from evalsite.pages.query import day_start, query_text, scope_of
from evalsite.pages.responses import errors_into, go
from evalsite.pages.run_filters import FILTERS
from gauges.core.selection import conditions_in, parse_cutoff, parse_where
from gauges.core.wording import counted
from runs.actions.forgetting import count_forgettable, forget
from runs.actions.retention import pending_retention, retention_rules
from runs.reports.forgetting import count_sentence, pins_sentence, remains_sentences, retention_sentence
from runs.results.forgetting import ForgetRequest, is_unfinished, remains


class ForgetForm(forms.Form):
    runs = forms.CharField(required=False, help_text="Numbers or senders' ids, with commas between them.")
    where = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 2, "placeholder": "meta.user=u1", "spellcheck": "false"}),
        help_text="One condition on each line.",
    )
    before = forms.CharField(label="Started before", required=False, help_text="A day such as 2025-03-01, or 90d.")
    pins = forms.BooleanField(label="Pinned runs too", required=False)

    def request(self) -> ForgetRequest:
        """Raises Refused."""
        given = self.cleaned_data
        runs = [name for name in map(str.strip, given["runs"].split(",")) if name]
        where = [parse_where(line) for line in map(str.strip, given["where"].splitlines()) if line]
        return ForgetRequest(runs, where, _moment(given["before"]) if given["before"] else None, given["pins"])


def _moment(text: str) -> float:
    """A day begins in the viewer's zone."""
    moment = parse_cutoff(text)
    try:
        return day_start(date.fromisoformat(text))
    except ValueError:
        return moment


def _given(request: HttpRequest) -> dict[str, Any]:
    """The form's values, also from a filter of the Runs page. As there, a further condition narrows."""
    lines = (f"{path}={value}" for path, value in conditions_in(request.GET.items()) if _is_typable(path, value))
    where = [*request.GET.getlist("where"), *lines]
    given = request.GET.dict() | {"where": "\n".join(where)}
    if (until := scope_of(request).until) is not None and not given.get("before"):
        given["before"] = datetime.fromtimestamp(until, timezone.get_current_timezone()).isoformat()
    return given


def _is_typable(path: str, value: str) -> bool:
    """Whether a line of the form means this very condition. It would read "u1 " as "u1", which is someone else."""
    line = f"{path}={value}"
    return line.strip().splitlines() == [line] and path == path.strip() and "=" not in path


def _untaken(request: HttpRequest) -> list[str]:
    """The filters of the Runs page that cannot choose runs to forget."""
    given = {name: text for name in FILTERS if (text := query_text(request, name))}
    taken = ["where", "model", "until", *["provenance"] * (given.get("provenance") == "live")]
    odd = [f"{path}={value!r}" for path, value in conditions_in(request.GET.items()) if not _is_typable(path, value)]
    return [*(f"{name}={text}" for name, text in given.items() if name not in taken), *odd]


def forget_page(request: HttpRequest) -> HttpResponse:
    form, wanted, count, untaken = ForgetForm(_given(request)), None, None, _untaken(request)
    # Without a part of the filter, more runs would go than the list showed.
    if form.is_valid() and not untaken:
        with errors_into(form):
            wanted = form.request()
    if wanted and request.method == "POST":
        with errors_into(form):
            done = forget(replace(wanted, counted=request.POST.get("counted", ""), copies="copies" in request.POST))
            said = f"Forgot {counted(done.runs, 'live run')}." if done.runs else "No run was left to forget."
            if kept := done.pinned and not done.pins:
                said += f" Kept: {counted(len(done.pinned), 'pinned run')}."
            # The same filter would now say that it finds nothing, as if it had been mistyped.
            is_over = wanted.runs or (done.runs and not kept)
            return go(request, reverse("forget") if is_over else request.get_full_path(), said)
    if wanted and (wanted.chooses or is_unfinished()):
        with errors_into(form):
            count = count_forgettable(wanted)
    left, rules = remains(), retention_rules()
    context = {
        "form": form,
        "untaken": untaken,
        "count": count,
        "sentence": count and count_sentence(count),
        "with_pins": count and pins_sentence(count),
        "copies": left.copies,
        "erases": left.is_sqlite,
        "remains": remains_sentences(erases=left.is_sqlite),
        "retention": retention_sentence(rules),
        "pending": pending_retention(rules),
    }
    return render(request, "runs/forget.html", context)
