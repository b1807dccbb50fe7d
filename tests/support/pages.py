"""Reading pages as a person would, and putting live runs behind them."""

import html
import re

from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Run
from runs.work.foreground import score_now

HOSTILE = "=1+1 <script>alert(1)</script> \0 \ud83d"


def send(*runs, program="upper"):
    """Stores and scores live runs, and returns them."""
    ids = ingest([LiveRun(**{"program": program} | run) for run in runs]).ids
    score_now(min(ids), max(ids))
    return list(Run.objects.filter(id__in=ids).order_by("id"))


def words(response):
    """The text of the page's main part."""
    markup = response.content.decode()
    markup = markup.partition("<main")[2].partition("</main>")[0] or markup
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def listed_runs(response):
    return [int(id) for id in re.findall(r'name="run" value="(\d+)"', response.content.decode())]
