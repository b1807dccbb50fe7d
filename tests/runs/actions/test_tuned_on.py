"""The record of the cases that something was tuned on, and the warning that comes of it."""

from datetime import datetime

from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.actions.plans import EvaluationRequest, plan
from runs.actions.sync import require_sync
from runs.datasets.tuned_on import note_tuned_on, tuned_on
from runs.models import Case, Program, ProgramVersion, Tuning
from tests.support.commands import jsonl
from tests.support.evaluating import edit, evaluate, set_up, write_cases

OTHERS = '[programs.other]\npython = "other:run"\n[programs.old]\nrecorded = "input.text"\n'


def warnings(program="upper", quick=False, **options):
    return plan(EvaluationRequest(program, "cases", **options)).estimate(quick=quick).warnings


def change(workspace, file="program.py"):
    workspace.write(file, (workspace.path / file).read_text() + "# changed\n")
    require_sync()


def note(numbers, by, day, *program):
    note_tuned_on([{"text": f"w{n}"} for n in numbers], by, *program)
    Tuning.objects.filter(pk=Tuning.objects.latest("id").pk).update(at=datetime(2020, 3, day, 12).astimezone())


def test_an_optimizers_cases_concern_a_program_whose_version_has_not_changed(workspace):
    set_up(workspace)
    write_cases(workspace, 10, split=lambda n: "train" if n < 6 else "dev" if n < 9 else "test")
    before = (workspace.path / "program.py").read_text()
    require_sync()
    for _ in range(2):
        note_tuned_on([{"text": f"w{n}"} for n in range(6)], "optimizer")
    assert Tuning.objects.count() == 1
    (warning,) = evaluate().warnings
    assert warning == (
        f"6 of 10 cases were given to an optimizer on {Tuning.objects.get().at.astimezone().date()}. "
        "If this version came of that, the scores may be better than on new cases. "
        "Splits dev (3 cases) and test (1 case) are clean."
    )
    assert warnings(split="dev") == []
    assert warnings(limit=1)[0].startswith("1 of 1 case was given")

    workspace.write("other.py", before)
    edit(workspace, "evalsite.toml", "[programs.upper]", OTHERS + "[programs.upper]")
    assert [len(warnings(name)) for name in ("upper", "other", "old")] == [1, 1, 1]


def test_a_playgrounds_cases_concern_the_saved_version_and_later_ones_of_that_program(workspace):
    set_up(workspace, toml=OTHERS)
    write_cases(workspace, 4, split=lambda n: "ab"[n % 2])
    workspace.write("other.py", "def run(text): ...\n")
    require_sync()
    change(workspace)
    upper = Program.objects.get(name="upper")
    note_tuned_on([{"text": "w0"}], "playground", upper, saved=upper.current)
    cases = Case.objects.all()
    assert [len(tuned_on(cases, version).ids) for version in upper.versions.order_by("number")] == [0, 1]
    change(workspace, "other.py")
    assert warnings("other") == []
    change(workspace)
    assert warnings()[0].endswith(", so the scores may be better than on new cases. Split b (2 cases) is clean.")

    Tuning.objects.all().delete()
    note([0], "playground", 1, upper)
    note([0, 1], "playground", 5, upper)
    note([1, 2], "optimizer", 7)
    note([77], "optimizer", 9)
    assert warnings() == [
        "3 of 4 cases were tuned on in the playground from 2020-03-01 to 2020-03-05 or given to an optimizer on "
        "2020-03-07, so the scores may be better than on new cases. No split is clean."
    ]


def test_another_model_does_not_make_a_prompt_newer(workspace):
    set_up(workspace)
    require_sync()
    program = Program.objects.get()

    def version(number, **declared):
        return program.versions.create(number=number, fingerprint=number, kind="prompt", declaration=declared, files={})

    versions = [version(2, prompt="old", model="a"), version(3, prompt="old", model="c")]
    versions.append(version(4, prompt="new", model="a"))
    note_tuned_on([{"text": "w0"}], "playground", program, saved=versions[-1])
    versions += [version(5, prompt="old", model="b"), version(6, prompt="new", model="b")]
    versions.append(ProgramVersion(program=program, number=7, kind="prompt", declaration={"prompt": "planned"}))
    assert [len(tuned_on(Case.objects.all(), each).ids) for each in versions] == [0, 0, 1, 0, 1, 1]


def test_a_case_is_known_by_its_input_whatever_its_id_reference_or_order_of_keys(workspace):
    note_tuned_on([{"text": {"b": "é\0", "a": [1, 2]}}, {}], "optimizer")
    set_up(workspace)
    texts = {"same": {"a": [1, 2], "b": "é\0"}, "turned": {"b": "é\0", "a": [1, 2]}, "other": {"a": [2, 1], "b": "é\0"}}
    workspace.write("cases.jsonl", jsonl({"id": id, "text": text, "answer": id} for id, text in texts.items()))
    require_sync()
    Case.objects.create(version=Case.objects.first().version, key="empty", input={}, reference={}, meta={})
    found = tuned_on(Case.objects.all(), Program.objects.get().current)
    assert {case.key for case in Case.objects.filter(id__in=found.ids)} == {"same", "turned"}


def test_no_case_is_read_where_nothing_was_tuned_and_a_preview_reads_only_the_first(workspace):
    set_up(workspace, cases=600)
    require_sync()
    version = Program.objects.get().current
    with CaptureQueriesContext(connection) as queries:
        assert tuned_on(Case.objects.all(), version).ids == set()
    assert not any("runs_case" in query["sql"] for query in queries)
    note(range(550), "optimizer", 1)
    assert warnings(quick=True)[0].startswith("At least 500 of 600 cases were")
    assert warnings()[0].startswith("550 of 600 cases were")
