"""Advice as links and as lines to copy."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from evalsite.pages.tags.texts import code
from gauges.core.config_file import FILE_NAME
from gauges.core.errors import Action, Advice, Refused, Unavailable
from gauges.core.gauge import number_text
from gauges.core.jsontext import storable
from runs.actions.proposals import changed_since, request_with_repeats
from runs.results.evaluations import find_evaluation

register = template.Library()

LONGEST_MESSAGE = 4000


@register.simple_tag
def refusal(problem: Refused | Unavailable | str) -> SafeString:
    message, given = (problem.message, problem.advice) if isinstance(problem, Refused) else (str(problem), ())
    return format_html('<p class="message">{}</p>{}', storable(message[:LONGEST_MESSAGE]), advice(given))


@register.simple_tag
def advice(given: Iterable[Advice]) -> SafeString:
    return format_html_join("", "{}", ((_shown(each),) for each in given))


@register.simple_tag
def config_place() -> SafeString:
    """A browser does not show which folder the workspace is."""
    if (file := settings.WORKSPACE / FILE_NAME).exists():
        return format_html("The file is <code>{}</code>.", storable(str(file)))
    return format_html("There is no such file yet. Make it at <code>{}</code>.", storable(str(file)))


def _shown(advice: Advice) -> SafeString:
    if advice.lines:
        parts = storable(advice.text), code(advice.lines[:LONGEST_MESSAGE]), config_place()
        return format_html('<p class="message">{}:</p>{}<p>{}</p>', *parts)
    links = format_html_join("", ' <a class="button small" href="{}">{}</a>', links_for(advice))
    return format_html("<p>{}.{}</p>", advice.text, links)


def links_for(advice: Advice) -> Iterator[tuple[str, str]]:
    """Each address with its label. Advice that a control on the same page follows has none."""
    match advice.action:
        case Action.IMPORT_DATASET:
            yield reverse("dataset_new"), "Import cases"
        case Action.LIST_EVALUATIONS | Action.SET_BASELINE | Action.REPLACE_BASELINE | Action.EXPORT_BUNDLE:
            yield reverse("evaluations"), "Evaluations"
        case Action.RESUME | Action.RETRY:
            yield from ((reverse("evaluation", args=[id]), f"Open #{id}") for id in advice.evaluations)
        case Action.REPEAT:
            for id in advice.evaluations:
                again = request_with_repeats(evaluation := find_evaluation(id))
                if changed_since(evaluation) or evaluation.program.kind == "callable":
                    continue  # The form would run today's version. The command beside the advice says so.
                cap = {} if again.spend_cap is None else {"spend_cap": number_text(again.spend_cap)}
                form = reverse("evaluation_new", query={"from": id, "repeats": again.repeats} | cap)
                yield form, f"#{id} again with {again.repeats} repeats"
        case Action.RESCORE:
            yield from ((reverse("evaluation_rescore", args=[id]), f"Rescore #{id}…") for id in advice.evaluations)
        case Action.SCORE:
            yield from ((reverse("gauge_score", args=[name]), "Score past runs") for name in advice.gauges)
        case Action.PIN:
            yield reverse("runs", query={"provenance": "live"}), "Live runs"
        case (
            Action.EDIT_CONFIG
            | Action.NAME_INPUT
            | Action.SET_CAP
            | Action.SET_REPEATS
            | Action.SHARE_CASES
            | Action.VARY_MODEL
        ):
            pass
        case _:
            assert_never(advice.action)
