"""A stored protocol may lack parts and fields that a later release knows, or have some that an earlier one does not."""

import pytest

from runs.models import Evaluation, Protocol
from tests.support.evaluating import evaluate, set_up
from tests.support.evaluation_pages import fetch, words


def restore(evaluation, change):
    parts = {part.name: part.content for part in evaluation.protocol.parts}
    change(parts)
    Evaluation.objects.filter(pk=evaluation.pk).update(protocol=Protocol.sealed(parts))


@pytest.mark.parametrize(
    "change",
    [
        lambda parts: parts.pop("optimization"),
        lambda parts: parts.pop("environment"),
        lambda parts: parts["settings"].pop("timeout"),
        lambda parts: parts["model"].update(region="north"),
        lambda parts: parts.update(tools={"search": "v2"}),
    ],
)
def test_an_evaluation_with_other_parts_is_shown_compared_rescored_and_bundled(change, client, command, workspace):
    set_up(workspace)
    old, new = evaluate(), evaluate()
    restore(old, change)
    stored = command.json("show", old.pk)["protocol"]
    page = words(fetch(client, f"/evaluations/{old.pk}/"))
    assert all(
        f"{name.capitalize()} {part['fingerprint'][:8]}" in page
        for name, part in stored.items()
        if name != "fingerprint"
    )
    fetch(client, "/new/evaluation/", **{"from": old.pk})
    assert command.json("compare", old.pk, new.pk)["comparable"]
    assert command.json("rescore", old.pk)["protocol"] == stored
    command("export", old.pk, "--format", "bundle", "-o", "old.bundle")
    assert command.json("baseline", "old.bundle")["id"] == old.pk


def test_a_missing_model_part_is_not_taken_for_no_model():
    assert Evaluation(protocol=Protocol.sealed({})).may_call_model
