"""Our own words, and the tags that let one explain itself on hover, focus and tap (see static/terms.js)."""

import re

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

register = template.Library()

GLOSSARY = {
    "around no change": "The change and its interval, drawn around a line at 0. "
    "An interval that crosses the line allows for no change.",
    "bar": "What a gauge's results must reach, such as P(ok) at least 0.9.",
    "baseline": "The evaluation that later ones on its dataset and split are compared with.",
    "claims": "A judge that has a model hold each claim of an answer against its sources.",
    "coerce": "A judge that asks a model with typed parameters, and takes only a reply with the declared fields.",
    "cost": "What the program's runs cost, without the judges.",
    "drift": "How far a model's scores move, all together, from one pass over the cases to the next. "
    "Repeats measure it.",
    "established": "The whole interval clears the bar, so chance is an unlikely reason.",
    "exec": "A judge that is your own script or command, run in a sandbox.",
    "exploratory": "One of many looks at the same cases, so some stand out by chance. "
    "Take it as a lead, not a finding.",
    "flaky": "The same case gave different results when it was repeated.",
    "gap": "How far a variant is behind the leader, as a 95% interval for that one pair. Above 0 is worse.",
    "gauge": "One thing that you measure on runs. It has a judge, and perhaps a bar.",
    "Holm's correction": "It raises each p to allow for the number of pairs, since among many some differ by luck.",
    "incomplete": "Too much is unscored to tell whether the bar is met.",
    "ineligible": "A run that asked not to count, such as a fallback's answer. It is in no reading.",
    "interval": "The values that the evidence leaves plausible, at 95%. More cases make it narrower.",
    "judge": "What scores each run for a gauge: a rule, a script, a model or a file of labels.",
    "labels": "A judge that looks each case up in a file of known results.",
    "latency": "How long a run of the program took.",
    "lead": "How much better the mean of the one ahead is, on the cases that both scored.",
    "ledger": "What a run used: its time, tokens and spend.",
    "live": "A run from real use, not from an evaluation.",
    "macro-F1": "The mean of each class's F1, which joins its precision and recall. "
    "A rare class counts as much as a common one.",
    "mean": "The average score. Each case counts once, however many repeats it has.",
    "met": "The estimate clears the bar, but its interval does not. More cases could establish it.",
    "metric": "A fixed recipe for a score: checks that must pass, and checks with weights.",
    "missed": "The estimate does not clear the bar.",
    "N": "The number of runs that have a score.",
    "p": "How often luck alone would give a change this large. "
    "A verdict needs it under 0.05, and the interval to agree.",
    "P(better)": "The chance that the candidate is really the better one. "
    "It says nothing of how much, and decides no verdict.",
    "paid": "It calls a model, so it runs only when you ask.",
    "pass@k": "The chance that at least one of k repeats of a case passes.",
    "pass^k": "The chance that all of k repeats of a case pass.",
    "pin": "A live run that is kept as a case, to try later versions on.",
    "prompt": "A judge that puts your own question about each run to a model.",
    "protocol": "All that an evaluation's numbers depend on: its cases, gauges, program, model and settings.",
    "provenance": "Where a run came from: real use (live) or an evaluation (regen).",
    "reading": "A gauge's results over many runs: their mean, how many they are, and how sure that is.",
    "regen": "A run that an evaluation made, "
    "by calling the program or by reading an output that you uploaded or recorded.",
    "review": "No judge runs: people label the runs on the Review page.",
    "rubric": "A judge that has a model say which of your criteria a run meets.",
    "settle": "Run a program on the pinned cases, to learn whether it meets a gauge's bar there.",
    "standing": "One program's reading on its latest evaluation of a dataset, or on its last 7 days of live runs.",
    "suppose": "Run a program on one pinned input, and see the new output and scores beside the old.",
    "tied for best": "No other variant is shown to be better, which does not make it as good. "
    "The rest are worse than those named.",
    "told apart": "The corrected p is under 0.05, and no rule withholds the lead.",
    "undecided": "The evidence does not show which is better. That does not make them equal.",
}
IDS = {word.lower(): "term-" + word.replace(" ", "-") for word in GLOSSARY}
# The words that are explained within a sentence of ours. Each is rare in any other sense.
JARGON = re.compile(r"(?<![\w.-])([Dd]rifts?|[Ll]edgers?|[Mm]acro-F1|pass[@^](?:\d+|k))(?![\w-])")


@register.simple_tag
def glossary() -> list[tuple[str, str, str]]:
    return [(word, IDS[word.lower()], means) for word, means in GLOSSARY.items()]


@register.filter
def meaning(word: str) -> str:
    return GLOSSARY[word]


@register.simple_tag
def explains(word: str) -> SafeString:
    """The attribute for a control or a badge that shows the word."""
    return format_html('aria-describedby="{}"', IDS[word.lower()])


@register.simple_tag
def term(word: str, shown: str = "") -> SafeString:
    """`{% term "Ledger" %}`, or `{% term "pin" "pinned" %}` for another form of the word."""
    return format_html('<span class="term" {}>{}</span>', explains(word), shown or word)


@register.filter
def explained(sentence: str) -> SafeString:
    """As text, in which each word of `JARGON` explains itself."""
    parts = JARGON.split(sentence)
    parts[1::2] = [term(re.sub(r"(?<=[@^])\d+", "k", word).removesuffix("s"), word) for word in parts[1::2]]
    return format_html_join("", "{}", zip(parts))
