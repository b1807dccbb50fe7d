from tests.support.commands import jsonl, provider, quiz_cases, write_quiz
from tests.support.model_server import ModelServer


def refused_fields(command, *ids):
    found = command.json("compare", *ids, code=2)
    assert (found["comparable"], found["gauges"]) == (False, {})
    return [difference["field"] for difference in found["differences"]]


def test_an_evaluation_against_itself_is_undecided(command):
    write_quiz(command)
    id = command.evaluate("poor")
    found = command.json("compare", id, id)["gauges"]["right"]
    assert (found["verdict"], found["ties"], found["p_better"]) == ("undecided", 11, 0.5)


def test_another_gauge_version_compares_after_a_rescore(command):
    write_quiz(command)
    old = command.evaluate("good")
    write_quiz(command, bar="timeout 5")
    new = command.evaluate("poor")
    assert refused_fields(command, old, new) == ["gauges.right"]
    assert f"evalsite rescore {old}" in command("compare", old, new, code=2).stdout
    assert command.json("compare", command.json("rescore", old)["id"], new)["gauges"]["right"]["losses"] == 5


def test_an_edited_case_or_another_split_compares_on_the_shared_cases(command):
    write_quiz(command)
    old, dev = command.evaluate("good"), command.evaluate("good", "--split", "dev")
    cases = quiz_cases()
    cases[2]["answer"] = "six"
    command.write("quiz.jsonl", jsonl(cases))
    edited = command.evaluate("good")
    assert "cases.q3" in refused_fields(command, old, edited)
    assert "split" in refused_fields(command, old, dev)
    pairs = [command.json("compare", old, new, "--shared-cases")["gauges"]["right"]["pairs"] for new in (edited, dev)]
    assert pairs == [10, 6]


def test_another_model_compares_only_as_the_subject(command):
    with ModelServer("2", models=("small", "large")) as server:
        programs = [f'[programs.{n}]\nprompt = "{{{{ input.question }}}}"\nmodel = "mock/{n}"\n' for n in server.models]
        write_quiz(command, cases=2, more="".join(programs) + provider(server))
        small, large = command.evaluate("small"), command.evaluate("large")
        assert "--vary model" in command("eval", "large", "--dataset", "quiz", "--against", small, code=2).stderr
        assert len(server.requests) == 4
    assert refused_fields(command, small, large) == ["model"]
    assert command.json("compare", small, large, "--vary", "model")["gauges"]["right"]["pairs"] == 2
