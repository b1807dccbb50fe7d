"""Our own words, and the tags that let one explain itself on hover, focus and tap (see static/terms.js)."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()

GLOSSARY = {
    "bar": "What a gauge's results must reach, such as P(ok) at least 0.9.",
    "baseline": "The evaluation that later ones on its dataset and split are compared with.",
    "claims": "A judge that has a model hold each claim of an answer against its sources.",
    "coerce": "A judge that asks a model with typed parameters, and takes only a reply with the declared fields.",
    "established": "The whole interval clears the bar, so chance is an unlikely reason.",
    "exec": "A judge that is your own script or command, run in a sandbox.",
    "flaky": "The same case gave different results when it was repeated.",
    "gauge": "One thing that you measure on runs. It has a judge, and perhaps a bar.",
    "incomplete": "Too much is unscored to tell whether the bar is met.",
    "ineligible": "A run that asked not to count, such as a fallback's answer. It is in no reading.",
    "judge": "What scores each run for a gauge: a rule, a script, a model or a file of labels.",
    "labels": "A judge that looks each case up in a file of known results.",
    "ledger": "What a run used: its time, tokens and spend.",
    "live": "A run from real use, not from an evaluation.",
    "met": "The estimate clears the bar, but its interval does not. More cases could establish it.",
    "metric": "A fixed recipe for a score: checks that must pass, and checks with weights.",
    "missed": "The estimate does not clear the bar.",
    "paid": "It calls a model, so it runs only when you ask.",
    "pin": "A live run that is kept as a case, to try later versions on.",
    "prompt": "A judge that puts your own question about each run to a model.",
    "protocol": "All that an evaluation's numbers depend on: its cases, gauges, program, model and settings.",
    "provenance": "Where a run came from: real use (live) or an evaluation (regen).",
    "reading": "A gauge's results over many runs: their mean, how many they are, and how sure that is.",
    "regen": "A run that an evaluation made, not one from real use.",
    "review": "No judge runs: people label the runs on the Review page.",
    "rubric": "A judge that has a model say which of your criteria a run meets.",
    "settle": "Run a program on the pinned cases, to learn whether it meets a gauge's bar there.",
    "standing": "One program's reading on its latest evaluation of a dataset, or on its last 7 days of live runs.",
    "suppose": "Run a program on one pinned input, and see the new output and scores beside the old.",
    "undecided": "The evidence does not show which is better. That does not make them equal.",
}


@register.simple_tag
def glossary() -> list[tuple[str, str]]:
    return list(GLOSSARY.items())


@register.filter
def meaning(word: str) -> str:
    return GLOSSARY[word]


@register.simple_tag
def explains(word: str) -> SafeString:
    """The attribute for a control or a badge that shows the word."""
    if word not in GLOSSARY:
        raise KeyError(word)
    return format_html('aria-describedby="term-{}"', word)


@register.simple_tag
def term(word: str, shown: str = "") -> SafeString:
    """`{% term "Ledger" %}`, or `{% term "pin" "pinned" %}` for another form of the word."""
    return format_html('<span class="term" {}>{}</span>', explains(word.lower()), shown or word)
