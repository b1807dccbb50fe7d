"""Refusals that end in lines for evalsite.toml, shown so that those can be copied."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsite.pages.tags.texts import code
from gauges.core.jsontext import storable

register = template.Library()


@register.simple_tag
def advice(message: str) -> SafeString:
    sentence, colon, lines = storable(message[:4000]).partition(":\n")
    return format_html('<p class="message">{}{}</p>{}', sentence, colon.strip(), code(lines) if lines else "")
