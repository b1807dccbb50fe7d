"""Forgetting live runs: the address says which, the page counts them, and its button removes what it counted."""

from dataclasses import replace
from datetime import date

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from evalsite.pages.query import day_start
from evalsite.pages.responses import errors_into, go
from gauges.core.selection import parse_cutoff, parse_where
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


def forget_page(request: HttpRequest) -> HttpResponse:
    # A condition that is repeated in the address narrows, as on the Runs page.
    given = request.GET.dict() | {"where": "\n".join(request.GET.getlist("where"))}
    form, wanted, count = ForgetForm(given), None, None
    if form.is_valid():
        with errors_into(form):
            wanted = form.request()
    if wanted and request.method == "POST":
        with errors_into(form):
            done = forget(replace(wanted, counted=request.POST.get("counted", ""), copies="copies" in request.POST))
            said = f"Forgot {counted(done.runs, 'live run')}." if done.runs else "No run was left to forget."
            if done.pinned and not done.pins:
                said += f" Kept: {counted(len(done.pinned), 'pinned run')}."
            return go(request, reverse("forget") if wanted.runs else request.get_full_path(), said)
    if wanted and (wanted.chooses or is_unfinished()):
        with errors_into(form):
            count = count_forgettable(wanted)
    left = remains()
    context = {
        "form": form,
        "count": count,
        "sentence": count and count_sentence(count),
        "with_pins": count and pins_sentence(count),
        "copies": left.copies,
        "erases": left.is_sqlite,
        "remains": remains_sentences(erases=left.is_sqlite),
        "retention": retention_sentence(retention_rules()),
        "pending": pending_retention(),
    }
    return render(request, "runs/forget.html", context)
