"""A classifier whose replies are no class at all is told so."""

import pytest

from runs.actions.common_checks import declare_common_gauge
from runs.actions.sync import require_sync
from tests.support.evaluating import evaluate, reading, set_up, write_cases
from tests.support.evaluation_pages import fetch, words

REPLIES = {
    "terse": "'good' if n % 2 else 'bad'",
    "chatty": "'Good.' if n % 2 else 'Bad.' if n % 4 else 'bad'",
    "wordy": "'<b>It is good</b>'",
    "wrong": "'bad' if n % 2 else 'good'",
    "own": "f'kind {(n + 1) % 12}x'",
}


def classifiers(workspace, check="label", answer=lambda n: "good" if n % 2 else "bad"):
    toml = "".join(f'[programs.{name}]\npython = "program:{name}"\n' for name in REPLIES)
    program = "".join(f"def {name}(text):\n n = int(text[1:])\n return {reply}\n" for name, reply in REPLIES.items())
    set_up(workspace, toml=toml, program=program + "run = terse\n", gauges="")
    write_cases(workspace, 12, answer=answer)
    require_sync()
    declare_common_gauge(name="mood", check=check, candidate="output", reference="reference.answer")


def test_an_evaluation_a_comparison_and_a_ranking_say_so(client, command, workspace):
    classifiers(workspace)
    chatty, wrong, wordy = (evaluate(name).pk for name in ("chatty", "wrong", "wordy"))
    texts = [
        words(fetch(client, f"/evaluations/{chatty}/")),
        words(fetch(client, "/compare/", baseline=wrong, candidate=chatty)),
        words(fetch(client, "/rank/", ids=f"{chatty},{wrong},{wordy}")),
        *(
            command(*line).stdout
            for line in (("show", chatty), ("compare", wrong, chatty), ("rank", chatty, wrong, wordy))
        ),
    ]
    for text in (" ".join(each.split()) for each in texts):
        assert 'On mood, 9 of 12 answers are none of the expected classes, and so are wrong, such as "good."' in text
        assert "ignore_full_stop = true" in text
    other = words(fetch(client, f"/evaluations/{wordy}/"))
    assert '12 of 12 answers are none of the expected classes, and so are wrong, such as "<b>it is good</b>"' in other
    assert "the option after" in other and "ignore_full_stop" not in other
    assert "none of the expected" not in fetch(client, f"/evaluations/{wrong}/")


def test_cases_too_few_to_hold_every_class_give_no_warning(client, workspace):
    classifiers(workspace, answer=lambda n: f"kind {n}")
    assert "none of the expected" not in fetch(client, f"/evaluations/{evaluate('own').pk}/")


@pytest.mark.parametrize(("check", "passes"), [("label", 3), ("label_full_stop", 12)])
def test_only_the_check_that_says_so_forgives_a_full_stop(workspace, check, passes):
    classifiers(workspace, check)
    found = reading(evaluate("chatty"), "mood")
    assert (found.passes, found.classes.count) == (passes, 2)
