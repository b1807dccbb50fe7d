"""Reading the pages of evaluations and comparisons as a person would."""

import json
import re
from html import unescape

from runs.models import Evaluation
from runs.work.foreground import attend


def words(html):
    """The visible text, with the names of icons."""
    html = html.partition("</main>")[0]
    html = re.sub(r'<span class="toned[^>]*aria-label="([^"]*)"[^>]*>', r" [\1] ", html)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def fetch(client, path, **query):
    response = client.get(path, query)
    assert response.status_code == 200, words(response.text)
    return response.text


def rows(html, kind):
    """The text of each row whose link has an id such as "group-3" or "case-3"."""
    return [words(row) for row in re.findall(r"<tr[ >](?:(?!<tr[ >]).)*?</tr>", html, re.S) if f'id="{kind}-' in row]


def link(html, id):
    return unescape(re.search(rf'<a id="{id}"[^>]* href="([^"]*)"', html)[1])


def charts(html):
    return [json.loads(unescape(figure)) for figure in re.findall(r'data-chart="([^"]*)"', html)]


def work_off():
    """Do what the workers would."""
    for evaluation in Evaluation.objects.filter(status="queued"):
        attend(evaluation)
    return Evaluation.objects.latest("id")
