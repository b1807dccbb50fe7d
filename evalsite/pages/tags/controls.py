"""Fields, pagers and the other controls that pages share."""

from typing import Any
from urllib.parse import urlencode

from django import template
from django.core.paginator import Page
from django.forms import BoundField
from django.template import RequestContext
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import slugify

from evalsite.pages.query import query_with
from evalsite.pages.responses import problems_in

register = template.Library()


@register.inclusion_tag("parts/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    return {"field": bound}


@register.inclusion_tag("parts/form_errors.html")
def form_errors(form: Any) -> dict[str, Any]:
    hidden = [error for bound in form.hidden_fields() for error in bound.errors.as_data()]
    return {"errors": problems_in([*form.non_field_errors().as_data(), *hidden])}


@register.inclusion_tag("parts/empty.html")
def empty_state(title: str, text: str = "", href: str = "", action: str = "", command: str = "") -> dict[str, str]:
    return {"title": title, "text": text, "href": href, "action": action, "command": command}


@register.inclusion_tag("parts/pager.html", takes_context=True)
def pager(context: RequestContext, page: Page, noun: str = "row", parameter: str = "page") -> dict[str, Any]:
    def link(number: int) -> str:
        return query_with(context.request, **{parameter: number}) if number in page.paginator.page_range else ""

    links = {"previous": link(page.number - 1), "next": link(page.number + 1)}
    return {"page": page, "noun": noun, "parameter": parameter} | links


@register.simple_tag(takes_context=True)
def toggled(context: RequestContext, parameter: str, number: int, present: set[int]) -> str:
    """This page's query string, with a number added to those present or else taken from them.

    The parameter stays when none is left, since without it the page would choose for itself.
    """
    query = context.request.GET.copy()
    query.setlist(parameter, [str(each) for each in sorted(present ^ {number})] or ["none"])
    return f"?{query.urlencode()}"


@register.simple_tag(takes_context=True)
def segment(context: RequestContext, label: str, parameter: str, choice: str, current: str, count: Any = None) -> str:
    """One link of a `.segments` or `.tabs` row."""
    return format_html(
        '<a id="{}" href="{}" data-swap{}>{}{}</a>',
        slugify(f"{parameter}-is-{choice}"),
        query_with(context.request, **{parameter: choice, "page": None}),
        SafeString(' aria-current="true"' if choice == (current or "") else ""),
        label,
        "" if count is None else format_html(' <span class="num muted">{}</span>', f"{count:,}"),
    )


@register.simple_tag
def query(**parameters: object) -> str:
    """A query string for another page. Django's `querystring` would carry this page's parameters along."""
    given = {name: value for name, value in parameters.items() if value not in (None, "")}
    return f"?{urlencode(given)}" if given else ""
