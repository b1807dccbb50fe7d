"""A file of ids and outputs becomes a program, by command and by route."""

import csv

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.models import DatasetVersion, Program, Run
from tests.support.needs import public_data
from tests.support.pages import send

METRIC = '[metrics.same.v1]\nreference = "reference.expected"\nweights = { exact_match = 1 }\npass_at = 1\n'
CASES = "id,split,text,expected\n001,dev,Down,high\n002,dev,Typo,low\n003,test,Slow,low\n004,test,Fire,high\n"
RIGHT = "id,output\n001,high\n002,low\n003,low\n004,high\n"


@pytest.fixture
def tickets(command):
    command.write("evalsite.toml", METRIC)
    command.write("right.gauges", "gauge right {\n  judge via metric same@v1\n}\n")
    cases(command, CASES)
    return command


def cases(command, text, name="tickets"):
    command.write("cases.csv", text)
    command("import", "cases.csv", "--name", name)


def adding(command, text, file="new.csv", dataset="tickets"):
    command.write(file, text)
    return "outputs", file, "--dataset", dataset


def evaluate(command, program, *flags, dataset="tickets"):
    return command.json("eval", program, "--dataset", dataset, *flags)


def outputs_of(program):
    return {run.scenario: run.output for run in Run.objects.filter(program_version__program__name=program)}


def test_a_file_without_a_header_is_refused_before_its_first_row_is_lost(tickets):
    assert "seems to have no header" in tickets(*adding(tickets, RIGHT.partition("\n")[2]), code=2).stderr


def test_outputs_become_a_program_that_compares_on_the_same_dataset_version(tickets):
    printed = tickets(*adding(tickets, "id,prediction\n004,low\n003,low\n002,high\n001,high\n", "old.csv")).stdout
    assert "Matched 4 of the 4 cases of tickets v1" in printed and "evalsite eval old --dataset tickets" in printed
    assert "Warning" not in printed
    tickets(*adding(tickets, '{"001": "high", "002": "low", "003": "low", "004": "high"}', "new.json"))
    old, new = evaluate(tickets, "old"), evaluate(tickets, "new")
    assert (old["gauges"]["right"]["mean"], new["gauges"]["right"]["mean"]) == (0.5, 1)
    compared = tickets.json("compare", old["id"], new["id"])["gauges"]["right"]
    assert (compared["wins"], compared["losses"]) == (2, 0)
    assert DatasetVersion.objects.count() == 1


def test_it_says_which_ids_are_missing_unknown_repeated_respelt_and_empty(tickets):
    arguments = adding(tickets, "ID;Output\n1;high\n2.0;\n001;high\n9;low\n")
    checked = tickets.json(*arguments, "--check")
    assert (checked["matched"], checked["unknown"], checked["repeated"]) == (2, ["9"], ["001"])
    assert checked["respelt"] == {"1": "001", "2.0": "002"}
    (program,) = checked["programs"]
    assert (program["missing"], program["empty"], program["split"]) == (["003", "004"], ["002"], "dev")
    assert not Program.objects.exists()
    printed = tickets(*arguments).stdout
    for words in ('no case has: "9"', '"1" for "001"', 'same output: "001"', '2 cases: "003", "004"', "--split dev"):
        assert words in printed
    assert 'no output for 2 of 4 cases: "003", "004"' in tickets("eval", "new", "--dataset", "tickets").stderr
    assert evaluate(tickets, "new", "--split", "dev")["gauges"]["right"]["mean"] == 0.5
    refused = tickets("eval", "new", "--dataset", "tickets", "--split", "test", code=2)
    assert "no output for any of the chosen cases" in refused.stderr


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (RIGHT + "1,low\n", [], 'line 6: the case "001" already has another output, on line 2'),
        ("id,output\nT-1,high\n", [], 'ids such as "T-1", and the dataset "001", "002", "003"'),
        ("id,output\n0,high\n1,low\n2,low\n3,high\n", [], "from 0 to 3, and the dataset's from 1 to 4"),
        (",output\n0,high\n1,low\n2,low\n3,high\n", [], "the case beside its own"),
        ("id,output\n1.07505E+17,high\n", [], "a spreadsheet has rounded"),
        ("id,text,output\n1,What is 2+2?,4\n2,And 3+3?,6\n", [], "has other inputs than dataset tickets"),
        ("output\nhigh\nlow\n", [], "Say which field of new.csv is the id"),
        ("output\nhigh\nlow\n", ["--id", ""], "2 rows for 4 cases"),
        ("id\n001\n", [], "Say which field holds the outputs"),
        ("id,a,b\n001,x,y\n", ["--program", "mine"], 'which of "a", "b" is the output of mine'),
        ("id,a,b\n001,x,y\n", ["--output", "a", "--output", "no good=b"], "Try no_good"),
        (RIGHT, ["--output", "outptu"], 'Did you mean "output"?'),
        (RIGHT, ["--output", "id"], "both the id and an output"),
    ],
)
def test_a_file_that_cannot_be_matched_is_refused_and_stores_nothing(tickets, text, flags, words):
    assert words in tickets(*adding(tickets, text), *flags, code=2).stderr
    assert not Program.objects.exists()


def test_several_columns_make_several_programs_or_one_with_an_object(tickets):
    arguments = adding(tickets, "nr,text,expected,small,large\n001,Down,high,low,high\n002,Typo,low,mid,low\n")
    added = tickets.json(*arguments)
    assert ([each["name"] for each in added["programs"]], added["unused"]) == (["small", "large"], ["text", "expected"])
    tickets(*arguments, "--program", "both", "--output", "small", "--output", "large")
    for program in ("small", "both"):
        evaluate(tickets, program, "--split", "dev")
    assert outputs_of("small") == {"001": "low", "002": "mid"}
    assert outputs_of("both")["002"] == {"small": "mid", "large": "low"}


def test_an_exported_evaluation_is_such_a_file(tickets):
    tickets(*adding(tickets, RIGHT.replace("004,high\n", "")))
    for format in ("csv", "jsonl"):
        exported = tickets("export", evaluate(tickets, "new")["id"], "--format", format).stdout
        (again,) = tickets.json(*adding(tickets, exported, f"again.{format}"))["programs"]
        assert (again["columns"], again["missing"], again["version"]) == (["output"], ["004"], 1)


def test_the_same_name_again_makes_a_version_and_leaves_earlier_evaluations(tickets):
    tickets(*adding(tickets, RIGHT))
    first = evaluate(tickets, "new")["id"]
    resaved = "Output,Id\r\nhigh,4\r\nlow,3\r\nlow,2\r\nhigh,1\r\n"
    assert "has these outputs already, as version 1" in tickets(*adding(tickets, resaved)).stdout
    assert "is now at version 2" in tickets(*adding(tickets, RIGHT.replace("004,high", "004,low"))).stdout
    assert evaluate(tickets, "new")["gauges"]["right"]["mean"] == 0.75
    assert tickets.json("show", first)["gauges"]["right"]["mean"] == 1
    assert "went back from version 2 to version 1" in tickets(*adding(tickets, RIGHT)).stdout


def test_it_never_takes_the_name_of_another_program(tickets):
    cases(tickets, CASES.replace("Down", "Up"), "others")
    tickets(*adding(tickets, RIGHT, dataset="others"))
    tickets.write("evalsite.toml", METRIC + '[programs.echo]\nrecorded = "input.text"\n')
    for name, words in (("new", "holds outputs for dataset others"), ("echo", "is declared in evalsite.toml")):
        assert words in tickets(*adding(tickets, RIGHT), "--program", name, code=2).stderr
    assert tickets.json(*adding(tickets, RIGHT))["programs"][0]["name"] == "tickets_new"


def test_outputs_are_replayed_only_on_the_inputs_that_they_answer(tickets):
    cases(tickets, "text,expected\nDown,high\nTypo,low\n", "numbered")
    cases(tickets, "text,expected\nGreat film,high\nDull,low\n", "films")
    tickets(*adding(tickets, "id,output\n1,high\n2,low\n", dataset="numbered"))
    refused = tickets("eval", "new", "--dataset", "films", code=2).stderr
    assert "holds outputs for dataset numbered. Dataset films has some of the same ids, but other inputs" in refused
    cases(tickets, "text,expected\nDown,high\nNew row,low\nTypo,low\n", "numbered")
    refused = tickets("eval", "new", "--dataset", "numbered", code=2).stderr
    assert 'the input of 1 case is not the one that program new answered: "2"' in refused
    assert not Run.objects.exists()
    cases(tickets, "text,expected\nDown,high\nTypo,high\n", "numbered")
    assert evaluate(tickets, "new", dataset="numbered")["gauges"]["right"]["mean"] == 0.5


def test_the_route_checks_and_adds(tickets, client):
    def post(path="outputs", text="case,a,b\n1,high,low\n7,low,low\n", **fields):
        file = SimpleUploadedFile("new.csv", text.encode())
        response = client.post(f"/api/v1/datasets/tickets/{path}", {"file": file} | fields)
        return response.status_code, response.json()

    status, checked = post(check=True)
    assert (status, checked["stored"], checked["unknown"], Program.objects.count()) == (200, False, ["7"], 0)
    status, added = post(output=["first=a"])
    assert (status, added["programs"][0]["name"], added["programs"][0]["outputs"]) == (201, "first", 1)
    assert post(text="output\nhigh\nlow\nlow\nhigh\n", id="")[1]["matched"] == 4
    assert [post(**fields)[1]["field"] for fields in ({"id": "x"}, {"version": 2})] == ["id", "version"]
    status, refused = post("upload", RIGHT)
    assert status == 422 and "POST /api/v1/datasets/tickets/outputs" in refused["error"]
    assert DatasetVersion.objects.count() == 1


def test_import_does_not_take_outputs_for_a_datasets_new_inputs(tickets):
    tickets.write("new.csv", RIGHT)
    importing = ("import", "new.csv", "--name", "tickets")
    assert "evalsite outputs new.csv --dataset tickets" in tickets(*importing, code=2).stderr
    assert tickets.json(*importing, "--input", "output")["version"] == 2


def test_banking77_gives_its_known_results(tickets):
    with (public_data() / "banking77/test-with-predictions.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with (tickets.path / "bank.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "expected"), *((row["text"], row["category"]) for row in rows)])
    tickets("import", "bank.csv", "--name", "bank")
    lines = [f'"{number:,}",{row["naive_bayes"]},{row["logistic"]}\n' for number, row in enumerate(rows, 1)]
    added = tickets.json(*adding(tickets, "id,naive_bayes,logistic\n" + "".join(reversed(lines)), dataset="bank"))
    assert (added["matched"], len(added["respelt"])) == (3080, 2081)
    old, new = (evaluate(tickets, program, dataset="bank") for program in ("naive_bayes", "logistic"))
    assert [round(each["gauges"]["right"]["mean"] * 3080) for each in (old, new)] == [2429, 2701]
    compared = tickets.json("compare", old["id"], new["id"])["gauges"]["right"]
    assert (compared["wins"], compared["losses"]) == (330, 58)


@pytest.mark.parametrize("input", ["Down", 7, ["Down"]])
def test_outputs_are_added_to_pins_whose_input_is_no_object(command, input):
    (run,) = send({"input": input, "output": "low"})
    command("pin", run.pk, "--as", "one")
    command(*adding(command, "id,note,output\none,checked,high\n", dataset="pinned"))
    command(*adding(command, "id,repeat,output\none,1,high\none,2,low\n", "twice.csv", "pinned"))
    assert command.json("eval", "new", "--dataset", "pinned")["status"] == "finished"
    assert outputs_of("new") == {"one": "high"}
    other = command(*adding(command, "id,input,output\none,Typo,high\n", dataset="pinned"), code=2)
    assert "has other inputs" in other.stderr
