import asyncio
import json

import pytest

from gauges.core.audit.run import Target, audit
from gauges.core.case import CaseData
from gauges.core.config import Config
from gauges.core.decision import judge_error, read_decision
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaExec
from gauges.core.jsontext import dumps_typed
from gauges.core.judges import exec as exec_judge
from gauges.core.judges.contract import Runtime, Sources
from gauges.core.metrics.common import common_check
from runs.actions.audits import Audit
from tests.support.metrics import DEMO, EDITORIAL, define, demo_cases, judge_of

ANSWER = Target("output", None, "reference.answer", None)
SENTENCES = [
    "The bridge is closed to carts today.",
    "Three herons stood in the shallows.",
    "Bread costs two coins now.",
]


def audit_metric(declaration, cases):
    return asyncio.run(audit(cases, Target.of_metric(define(declaration)), judge_of(declaration)))


def audit_function(decide, cases, target=ANSWER):
    async def judge(record):
        return read_decision(decide(record.to_json()), GaugeSpec("g", None))

    return asyncio.run(audit(cases, target, judge))


def answers(*references):
    return [CaseData(str(n), None, {"question": "?"}, {"answer": one}, {}) for n, one in enumerate(references, 1)]


def by_kind(report):
    return {finding.kind: finding for finding in report.findings}


def test_the_first_editorial_version_shows_its_four_defects():
    cases = demo_cases("editorial")
    identical = [case.id for case in cases if case.input["sentence"] == case.reference["reference_rewrite"]]
    report = audit_metric(EDITORIAL["v1"], cases)
    [cap] = [finding for finding in report.findings if finding.kind == "reference_below_max"]
    assert (cap.cases, cap.score) == (identical, 0.65)
    assert "changed" in cap.text
    assert "reference equals the source" in cap.text
    found = by_kind(report)
    assert (found["needless_edit_wins"].cases, found["needless_edit_wins"].score) == (identical, 1)
    assert found["empty_scores"].cases == [case.id for case in cases if not case.reference["required_entities"]]
    assert found["empty_scores"].score == pytest.approx(0.35)
    example = found["order_blind"].example
    assert example.probe != example.reference
    assert sorted(example.probe[:-1].split()) == sorted(example.reference[:-1].split())
    assert not set(found["do_nothing_scores"].cases) & set(identical)


def test_the_repair_passes_the_audit():
    report = audit_metric(EDITORIAL["v3"], demo_cases("editorial"))
    assert (report.findings, report.cases, report.errors, report.probes["reference"]) == ([], 40, 0, 1)


def test_on_another_dataset_the_gate_is_caught_rejecting_a_reference():
    def case(id, source, reference, required, topic):
        terms = {"required_entities": [required], "forbidden_terms": []}
        return CaseData(id, None, {"sentence": source}, {"reference_rewrite": reference} | terms, {"topic": topic})

    cases = [
        case("a", "We mostly use C++ here.", "We use C++ here.", "C++", "symbols"),
        case("b", "It costs about $5 each.", "It costs $5 each.", "$5", "symbols"),
        case("c", "We mostly use Go here.", "We use Go here.", "Go", "plain"),
    ]
    finding = by_kind(audit_metric(EDITORIAL["v1"], cases))["reference_below_max"]
    assert finding.cases == ["a", "b"]
    assert "required_terms" in finding.text
    assert 'meta.topic is "symbols"' in finding.text
    assert "reference_below_max" not in by_kind(audit_metric(EDITORIAL["v3"], cases))


@pytest.mark.parametrize(
    "references",
    [
        ["high", "low", "High", "high"],
        ["yes", "yes"],
        [0, 1.5, True, False],
        [{"a": 1}, {"a": 2}, ["x", "y"]],
        ["ha ha ha ha", "你好", "?!"],
        SENTENCES,
    ],
)
def test_a_sound_metric_has_no_findings(references):
    report = audit_metric(common_check("equals", "output.label", "reference.answer"), answers(*references))
    assert (report.findings, report.cases, report.errors) == ([], len(references), 0)


def test_alternative_answers_and_several_fields_raise_no_false_findings():
    any_of = {"reference": "reference.answer", "weights": {"exact_match": {"weight": 1, "any_of": True}}}
    assert audit_metric(any_of, answers(["UK", "Britain"], ["US", "America"])).findings == []
    gate = [
        {"check": "exact_match", "candidate": f"facts.Assessment.{field}", "reference": f"reference.{field}"}
        for field in ("priority", "team")
    ]
    report = audit_metric({"gate": gate}, demo_cases("tickets"))
    assert (report.findings, report.errors, report.probes["reference"]) == ([], 0, 1)


def test_two_solutions_with_one_answer_do_not_make_a_metric_blind_to_the_case():
    cases = answers("2 + 2 = 4", "1 + 3 = 4", "2 + 3 = 5")
    assert "case_blind" not in by_kind(audit_metric(common_check("number", "output", "reference.answer"), cases))


@pytest.mark.parametrize(
    ("defect", "kinds"),
    [
        (lambda output, answer: output == answer, set()),
        (lambda output, answer: output.rstrip(".") in answer, {"empty_scores", "truncation_free"}),
        (lambda output, answer: answer.rstrip(".") in output, {"padding_free"}),
        (lambda output, answer: sorted(output) == sorted(answer), {"order_blind"}),
        (lambda output, answer: output.replace(" not", "") == answer, {"negation_blind"}),
        (lambda output, answer: output in SENTENCES, {"case_blind"}),
        (lambda output, answer: False, {"reference_below_max"}),
    ],
)
def test_a_planted_defect_is_found_and_nothing_else(defect, kinds):
    report = audit_function(lambda run: {"ok": defect(run["output"], run["reference"]["answer"])}, answers(*SENTENCES))
    assert set(by_kind(report)) == kinds


def test_a_sandboxed_exec_judge_is_audited_like_a_metric(tmp_path):
    (tmp_path / "judge_priority.py").write_text(
        "import json, sys\n"
        "run = json.load(sys.stdin)\n"
        "print(json.dumps({'ok': run['output']['priority'] in run['reference']['priority']}))\n"
    )
    config, gauge = Config(exec_allow=["python3 *"]), GaugeSpec("g", ViaExec("python3 ./judge_priority.py"))
    target = Target("output.priority", None, "reference.priority", None)

    async def findings(workspace):
        frozen = exec_judge.freeze(gauge, Sources(workspace, config, metric=None))
        judge = exec_judge.open_judge(gauge, frozen, Runtime(config, None))
        try:
            report = await audit(demo_cases("tickets")[:6], target, judge.judge)
        finally:
            await judge.close()
        assert (report.errors, report.skipped) == (0, 0), report.sentence
        return set(by_kind(report))

    assert asyncio.run(findings(tmp_path)) == {"empty_scores"}
    assert asyncio.run(findings(DEMO)) == set()


@pytest.mark.parametrize(("right", "wrong", "lower"), [(5, 1, False), (0, 7, True), (0, -1, False)])
def test_the_bottom_of_another_scale_is_not_taken_for_points(right, wrong, lower):
    target = Target("output", None, "reference.answer", None, lower_is_better=lower)
    cases = answers(*SENTENCES)
    sound = audit_function(
        lambda r: {"score": right if r["output"] == r["reference"]["answer"] else wrong}, cases, target
    )
    assert sound.findings == []
    assert "empty_scores" in by_kind(audit_function(lambda _: {"score": right or 2}, cases, target))


def test_a_judge_that_only_errs_does_not_look_clean():
    async def broken(_):
        return judge_error("KeyError: 'priority'")

    shown = json.loads(
        dumps_typed(Audit(asyncio.run(audit(answers("a", "b", ""), ANSWER, broken)), 3, [], []).details())
    )
    assert (shown["findings"], shown["probes"], shown["cases"], shown["without_reference"]) == ([], {}, 2, 1)
    assert shown["errors"] > 0 == shown["scored"]
    assert "shows nothing" in shown["summary"]
    assert "KeyError: 'priority'" in shown["summary"]


def test_a_wrong_path_is_refused_with_the_real_fields():
    with pytest.raises(Refused, match=r"reference\.target.*input\.question, reference\.answer"):
        audit_metric(common_check("equals", "output", "reference.target"), answers("a"))


def test_pinned_cases_whose_parts_are_no_objects_are_audited():
    pins = [CaseData(text, None, 7, {"answer": text}, "a note") for text in SENTENCES]
    with pytest.raises(Refused, match=r"fields are input, reference\.answer, meta\."):
        audit_metric(common_check("equals", "output", "reference.target"), pins)
    report = audit_function(lambda record: {"score": 0.5}, pins, Target("output", None, "reference.answer", 1.0))
    assert by_kind(report)["reference_below_max"].cases == SENTENCES
