"""Prompt programs on a loopback server with two models, of which `large` is right and `small` echoes."""

from collections import Counter

from tests.support.evaluating import CORRECT, provider, set_up
from tests.support.model_server import Answer

BOTH = ("--model", "mock/small", "--model", "mock/large")


def set_up_prompts(workspace, server, names="ab", *, cases=6, concurrency=2, more="", gauges=CORRECT):
    """Every call costs one cent, and its text is the program's name and the case's."""
    toml = provider(server.url, concurrency=concurrency) + "prices.large = { input = 1000.0, output = 0.0 }\n"
    for name in names:
        toml += f'[programs.{name}]\nprompt = "{name} {{{{ input.text }}}}"\nmodel = "mock/small"\n'
    set_up(workspace, cases=cases, toml=toml + more, gauges=gauges)


def reply(request, delay=0):
    word = request.text.split()[1]
    return Answer(word.upper() if request.body["model"] == "large" else word, delay=delay)


def variant_of(request):
    return request.text.split()[0], request.body["model"]


def widest_gap(requests):
    """The most calls by which one variant was ever ahead of another."""
    counts, widest = Counter(dict.fromkeys(map(variant_of, requests), 0)), 0
    for request in requests:
        counts[variant_of(request)] += 1
        widest = max(widest, max(counts.values()) - min(counts.values()))
    return widest


def calls(requests):
    return Counter((request.text, request.body["model"]) for request in requests)
