"""A row that a search found shows where it holds the text."""

import re
from html import unescape

from tests.support.evaluating import evaluate, set_up, write_cases
from tests.support.evaluation_pages import fetch
from tests.support.pages import send

ASTRAY_AT_FIRST = """
def run(text):
    again = SEEN.exists()
    SEEN.touch()
    return "Paris" if again else "astray"
"""


def excerpts(client, path, text):
    """Each with its match in square brackets."""
    found = re.findall(r'<div class="match small">(.*?)</div>', fetch(client, path, q=text))
    return [
        unescape(re.sub(r"</?span[^>]*>", "", each).replace("<mark>", "[").replace("</mark>", "]")) for each in found
    ]


def test_runs_show_the_words_around_a_match_as_text(client, workspace):
    send(
        {"input": {"text": "x" * 900 + " <b>Needle\n in</b> " + "y" * 900}, "output": "fine"},
        {"input": "İİ İzmir, ΟΔΟΣ", "output": {"turns": [{"said": "late"}]}},
    )
    assert excerpts(client, "/runs/", "needle IN") == [f"input.text: …{'x' * 36} <b>[Needle in]</b> {'y' * 35}…"]
    assert "<b>Needle" not in fetch(client, "/runs/", q="<b>needle")
    assert excerpts(client, "/runs/", "İzm") == ["input: İİ [İzm]ir, ΟΔΟΣ"]
    assert excerpts(client, "/runs/", "οδος") == ["input: İİ İzmir, [ΟΔΟΣ]"]
    assert excerpts(client, "/runs/", "late") == ["output.turns.said: [late]"]
    assert excerpts(client, "/runs/", "") == []


def test_an_evaluation_shows_a_match_in_a_hidden_field_or_another_repeat(client, workspace, tmp_path):
    program = f"from pathlib import Path\nSEEN = Path({str(tmp_path / 'seen')!r})\n" + ASTRAY_AT_FIRST
    set_up(workspace, program=program, toml="concurrency = 1\n")
    write_cases(workspace, 1, other=lambda n: "quite neutral")
    path = f"/evaluations/{evaluate(repeats=2).pk}/"
    assert excerpts(client, path, "neutral") == ["meta.other: quite [neutral]"]
    assert excerpts(client, path, "stray") == ["output: a[stray]"]
    assert excerpts(client, path, "paris") == ["output of repeat 2: [Paris]"]
    assert excerpts(client, path, "text") == []
