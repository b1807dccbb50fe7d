"""Many programs and models from one command, and a variant as a version of its program."""

import pytest
from django.urls import reverse

from runs.models import Evaluation, ProgramVersion
from tests.support.evaluating import CORRECT, edit
from tests.support.model_server import Answer, ModelServer
from tests.support.pages import words
from tests.support.sets import BOTH, reply, set_up_prompts

ON = ("--dataset", "cases")
OWN = "gauge own {\n for a\n judge via metric exact@v1\n}\n"


@pytest.fixture
def server():
    with ModelServer(reply) as running:
        yield running


def versions(program="a"):
    found = ProgramVersion.objects.filter(program__name=program).select_related("program").order_by("number")
    return [each.label + "*" * (each.pk == each.program.current_id) for each in found]


def test_a_grid_pauses_at_its_cap_and_one_resume_prints_its_ranking(command, server):
    set_up_prompts(command, server, gauges=CORRECT + OWN)
    listed = "--model", "mock/small, mock/large"
    paused = command("eval", "a", "b", "upper", "a", *ON, *listed, "--spend-cap", 0.1, code=1)
    first = Evaluation.objects.earliest("id").pk
    assert "so a new cap of $0.040 leaves no room" in command("resume", first, "--spend-cap", 0.04, code=2).stderr
    assert "Gauge own is left out, since all variants get the same gauges: it is only for a." in paused.stderr
    assert paused.stderr.count("In all: ") == paused.stderr.count("is paused, at") == 1
    assert command.json("cancel", first + 1)["set"] == first
    assert [each["status"] for each in command.json("list")].count("cancelled") >= 4

    ranking = command.json("resume", first + 3, "--spend-cap", 1)

    assert {(row["program"], row["model"]): row["mean"] for row in ranking["rows"]} == {
        ("a", "mock/small"): 0,
        ("a", "mock/large"): 1,
        ("b", "mock/small"): 0,
        ("b", "mock/large"): 1,
        ("upper", None): 1,
    }
    assert ranking == command.json("rank", *range(first, first + 5))
    assert len(server.requests) == 24
    assert "No variant passes" in command("eval", "a", "b", *ON, code=1).stderr


def test_a_set_goes_on_without_a_model_that_is_missing_and_outlives_its_first_member(command, client, server):
    set_up_prompts(command, server, "a", cases=4, concurrency=1)
    server.reply = lambda request: Answer("no model", status=404) if request.body["model"] == "typo" else reply(request)
    paused = command.json("eval", "a", *ON, "--model", "mock/typo", *BOTH, code=1)
    typo, small, large = (each["id"] for each in paused["evaluations"])
    assert paused["reason"].startswith("Program a on mock/typo could not go on. ")

    command("delete", typo, "--yes")
    assert "Set of 2 variants" in words(client.get(reverse("evaluation_set", args=[paused["id"]])))
    assert [row["evaluation"] for row in command.json("resume", small, "--spend-cap", 1)["rows"]] == [large, small]
    assert "program $0.040, its set's cap $1.00" in command("show", small).stdout
    assert command.json("rescore", large)["set"] is None


def test_the_cap_that_is_proposed_pays_for_no_member_that_is_left_out(command, server):
    set_up_prompts(command, server, "a", cases=10, concurrency=1)
    first, second = command.json("eval", "a", *ON, *BOTH, "--spend-cap", 0.035, code=1)["evaluations"]
    command("archive", second["id"])
    # Each has made 2 calls of a cent. That is the 10 cents of one and a quarter more, and the other's 2 cents.
    assert "--spend-cap 0.15" in command("show", first["id"]).stderr


def test_a_variant_is_a_version_that_never_passes_for_the_declared_program(command, client, server):
    set_up_prompts(command, server, "a", cases=2)
    declared = command.json("eval", "a", *ON, code=1)["id"]
    server.reply = lambda request: Answer("bad", status=400) if "w0" in request.text else reply(request)
    tried = command.json("eval", "a", *ON, "--model", "mock/large", code=1)["id"]
    server.reply = reply
    edit(command, "evalsite.toml", "[programs.a]", "[programs.a]\ntimeout = 9")
    assert command.json("retry", tried)["gauges"]["correct"]["mean"] == 1
    assert command.json("rescore", tried)["models"] == ["mock/large"]
    again = command.json("eval", "a", *ON, "--model", " mock/large")
    assert (again["program_version"], again["protocol"]["settings"]["timeout"], again["set"]) == (2, 9, None)
    assert versions() == ["v1*", "v2 (mock/large)"]

    assert [each["evaluation"] for each in command.json("gauges")["correct"]["standings"]] == [declared]
    overview = words(client.get("/"))
    assert f"a v1 #{declared}" in overview
    assert "a v2 (mock/large) variant" in overview
    assert "It is missed by a, at 0.00 (0.00 to 0.66). A variant meets it: a v2 on mock/large." in overview
    for page in ("/evaluations/", "/programs/a/", "/compare/"):
        assert "mock/large" in words(client.get(page))
    assert "--model mock/large" in words(client.get(f"/new/evaluation/?from={tried}"))

    command("export", again["id"], "--format", "bundle", "-o", "tried.bundle")
    assert '"is_variant":true' in (command.path / "tried.bundle").read_text().replace(" ", "")

    edit(command, "evalsite.toml", 'model = "mock/small"', 'model = "mock/large"')
    command("sync")
    assert versions() == ["v1 (mock/small)", "v2*"]
    assert [each["evaluation"] for each in command.json("gauges")["correct"]["standings"]] == [again["id"]]


def test_what_cannot_start_whole_stores_nothing(command, server):
    set_up_prompts(command, server, gauges=OWN)
    many = [word for number in range(13) for word in ("--model", f"mock/m{number}")]
    for flags, message in [
        (("a", "b", *many), "That is 26 variants, and a set holds at most 24"),
        (("a", "nobody"), "There is no program nobody"),
        (("a", *BOTH, "--model", "large"), "as provider/model"),
        (("a", *BOTH, "--model", "mock/new", "--spend-cap", 1), "mock/new, which has no price"),
        (("upper", "--model", "mock/large"), "Only a prompt program"),
        (("a", "b", "--gauge", "own"), "Gauge own is for a, not b"),
        (("a", "b"), "No gauge judges all of these programs"),
        (("a", *BOTH, "--against", "baseline"), "gate one variant"),
    ]:
        assert message in command("eval", *flags, *ON, code=2).stderr
    assert (Evaluation.with_partial.count(), versions(), server.requests) == (0, ["v1*"], [])
