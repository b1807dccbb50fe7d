"""How the work on a set of variants ends."""

import sys
from typing import NoReturn

from evalsite.cli import REFUSED
from evalsite.cli.output.evaluation_list import print_evaluations
from evalsite.cli.output.ranks import print_ranking, ranking_json
from evalsite.cli.output.terminal import print_json
from evalsite.console import say
from runs.comparisons.ci_gate import ci_gate
from runs.comparisons.ranks import rank_evaluations
from runs.results.evaluations import baseline_ids
from runs.results.sets import EvaluationSet


def conclude_set(whole: EvaluationSet, as_json: bool) -> NoReturn:
    """Print its ranking, or its members if there is none yet. One variant that meets its bars is enough to exit 0."""
    ranking = rank_evaluations(whole.members) if whole.can_be_ranked else None
    if as_json:
        print_json(ranking_json(ranking) if ranking else whole.details())
    elif ranking:
        print_ranking(ranking)
    else:
        print_evaluations(whole.members, baseline_ids())
    if not whole.lead.is_finished:
        sys.exit(1)
    if ranking and not ranking.comparable:
        sys.exit(REFUSED)
    if all(ci_gate(each).exit_code for each in whole.members):
        say("No variant passes by itself. `evalsite show ID` says why.")
        sys.exit(1)
    sys.exit(0)
