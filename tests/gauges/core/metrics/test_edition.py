"""Edition 2 reads answers as a person does, and a metric that names no edition stays as it was released."""

import random

import pytest

from gauges.core.errors import Refused
from gauges.core.jsontext import fingerprint
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.common import COMMON_CHECKS, common_check
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from tests.support.metrics import define, judged

ERROR = None


def score(check, output, reference, edition=2, **options):
    metric = {"edition": edition, "source": "input", "reference": "reference"}
    record = Record(input="cold", output=output, reference=reference)
    return judged(metric | {"weights": {check: {"weight": 1, **options}}}, record).score


READ = {
    7250: [r"\boxed{7{,}250}", r"7,\!250", "7\u202f250", "7'250", "7 250", "７２５０", "٧٢٥٠", "7.25k", "Rs7250"],
    12400: [r"12\,400", r"$12\ 400$ km", "1.24万", r"12.4 \text{ thousand}"],
    2.5: ["2½", "2 1/2", "2 ½ cups", r"2\frac{1}{2}", "2 and a half", "2 and 1/2", "5 / 2"],
    0.75: [r"\frac{3}{4}", r"\dfrac34", "¾", "3⁄4", r"\frac{-3}{-4}", "It is .75."],
    3e8: [r"3 \times 10^{8}", "3×10⁸ m/s", "3 x 10^8", "3*10**8", r"3\cdot10^8", "300 million", "$300M", "3亿", "3e8"],
    500: [r"\frac{1}{2} \times 10^{3}", r"x\le500"],
    42: [r"6 \times 7 \Rightarrow42", "3 tickets cost CAD42", '{"reasoning":"6 times 7","answer":42}', "[100,42]"],
    43: [r'{"answer": "The total is:\n43"}', {"answer": "1 or\t43"}, "43 ms-1", "43 cm-1", r'{"a": "\frac{86}{2}"}'],
    -9: ["-US$9", "-CAD9", "minus 9", "零下9度", r"\text{Answer}-9", "-18÷2"],
    6.02e23: ["6.02 X 10^23"],
    1.5e8: ["1.5 亿", "15000 万", "100 million and 150 million"],
    2: ["1 m-2 m", "10 minus 2", r"1\text{ m}-2\text{ m}"],
    1024: ["2^{10}", "2¹⁰"],
    1234567: ["12,34,567"],
    12: ["12 m^2", "12 cm²", "12 m2", r"12\,\text{m}^{3}", "12 m s^{-1}", "12 m s-1", r"12^\circ", "12 kg of CO2"],
    -8: ["–8", "−8", "答案是-8", "**-8**", "x = - 8", "negative 8", "－８", r"-\frac{16}{2}", r"\frac{-16}{2}", "-2^3"],
    -40: [r"-\,40", "$- 40$", r"-\$40", "$-40", "-¥40", "-€ 40"],
    5: ["3-5", "3–5", "3 - 5", "3%-5%", "$3-$5", "3岁-5岁", "- 5", "the answer—5", "5 for x_1", "3x5", "2 1/2 or 5"],
}


@pytest.mark.parametrize("number", READ)
def test_a_number_is_read_whole_with_its_sign(number):
    assert [text for text in READ[number] if score("numeric_match", text, number) != 1] == []
    assert [text for text in READ[number] if score("numeric_match", number, text) != 1] == []
    assert [text for text in READ[number] if score("numeric_match", text, -number) != 0] == []


UNREAD = [r"2\sqrt{3}", "√3", "sqrt(3)", r"3\pi", "2π/3", "pi/3", r"\frac{\pi}{3}", r"\frac{2}{\sqrt{3}}", "2^{1/3}"]
UNREAD += ["2^n", "2:3", "1/2/3", "2020-02-03", r"2.\overline{3}", "(1+2)/3", "(1+2)^3", "±3", "2万3", "1.2.3", "2,3"]
UNREAD += ["2/0", r"\binom{3}{2}", r"\log_2 3", "2^99999", "3e99999", "2-2/3", "2/(1+3)", "3" * 5000]

UNREAD += ["3 x 10-2", "1 million 2 thousand", "1 hundred and 3", "3만 2000원", "3分之1", "1/2÷3", "plus or minus 3"]
UNREAD += ["3M users", "It is 2K", "2 dozen"]


@pytest.mark.parametrize("pick", ["first", "last"])
def test_a_notation_that_is_not_read_is_never_taken_in_part(pick):
    assert [text for text in UNREAD if score("numeric_match", text, [1, 2, 3, -3, 2000, 2020], pick=pick) != 0] == []
    assert [text for text in UNREAD if score("numeric_match", "3", text, pick=pick) is not ERROR] == []


CITIES = ["Mumbai", "Bombay"]
COMPARING = ["exact_match", "label", "contains", "overlap", "token_f1", "rouge_l", "edit_progress"]


@pytest.mark.parametrize("check", COMPARING)
def test_the_best_accepted_answer_counts_unless_any_of_is_false(check):
    assert [score(check, output, CITIES) for output in ("Mumbai", "Bombay", CITIES, "Pune")] == [1, 1, 1, 0]
    assert score(check, "Mumbai", CITIES, any_of=False) == score(check, "Mumbai", CITIES, edition=1) < 1
    assert [score(check, "Mumbai", '["Mumbai","Bombay"]', edition) == 1 for edition in (1, 2)] == [False, True]
    assert score(check, "Mumbai", ["", None]) is ERROR


@pytest.mark.parametrize("check", COMPARING)
def test_every_check_that_compares_reads_marks_signs_and_json(check):
    for output, reference in [("दिल", "दाल"), ("72.2", "2.72"), ("–8", "8"), ("7,250", "250"), ("3/4", "4/3")]:
        assert score(check, output, reference) == 0, output
    same = [("cafe\u0301", "café"), ('{"b":[1,2.0],"a":"\\u00e9"}', {"a": "é", "b": [1, 2]}), ("[1,2]", "[1, 2]")]
    assert [score(check, *pair) for pair in same] == [1, 1, 1]


@pytest.mark.parametrize(
    ("check", "output", "reference", "options", "value"),
    [
        ("token_f1", "3,000", "3000", {}, 1),
        ("token_f1", "1,2,3", "3 2 1", {}, 1),
        ("token_f1", "pages 3-5", "pages 3 5", {}, 1),
        ("token_f1", "今天天气很好啊", "今天天气很好", {}, 12 / 13),
        ("rouge_l", "ไม่ดี", "ดี", {}, 2 / 4),
        ("overlap", "iPhone15を買う", "iphone15", {}, 1),
        ("token_f1", "a", ["?", "a"], {}, 1),
        ("numeric_match", "5", ["five", 4, "5"], {}, 1),
        ("numeric_match", "1.234,5", "1 234,5", {"decimal_comma": True}, 1),
        ("numeric_match", "2 1/3", "7/3", {}, 1),
        ("numeric_match", "She has 42 apples.[2][3]", 42, {}, 1),
        ("numeric_match", "The answer is 42 [1]", 1, {}, 0),
        ("numeric_match", "2 + 2 is [4]", 4, {}, 1),
        ("exact_match", "3.10", "3.1", {}, 0),
        ("numeric_match", "1" * 60, "1" * 59 + "2", {}, 0),
        ("edit_decision", "cold", ["icy", "Cold."], {}, 1),
        ("exact_match", '{"a":1}', {"a": True}, {}, 0),
        ("exact_match", '{"B":"X","a":1}', {"A": 1, "b": "x"}, {"ignore_case": True}, 1),
        ("exact_match", "1.50", 1.5, {}, 1),
        ("exact_match", "1.10", "1.1", {}, 0),
        ("contains", 'Sure: {"b":2,"a":1}.', {"a": 1, "b": 2}, {}, 1),
        ("contains", "about 3,000 men", "3000", {}, 1),
        ("overlap", r'{"text":"It is\nParis"}', "Paris", {}, 1),
        ("required_terms", r'{"text":"It is\nParis"}', "", {"terms": ["Paris"]}, 1),
        ("contains", "It costs $5.00", "$5", {}, 1),
        ("contains", "The answer is 18.0", "18", {}, 1),
        ("contains", "18.05", "18.0", {}, 0),
        ("token_f1", "0.50", "0.5", {}, 1),
        ("contains", "in 2019/2020", "2019", {}, 1),
        ("contains", "2 1/2", "2", {}, 0),
        ("contains", "2 1/2", "1/2", {}, 0),
        ("contains", "-US$40", "40", {}, 0),
        ("contains", "in 2018", "18", {}, 0),
        ("contains", "pages 3-8", "8", {}, 1),
        ("contains", "दिल", "द", {}, 0),
        ("contains", "party", "art", {}, 1),
        ("regex", "cafe\u0301", "", {"pattern": "café$"}, 1),
        ("required_literals", "cafe\u0301 for 3,000", "", {"terms": ["CAFÉ", "3000"]}, 1),
        ("required_literals", "it is –8", "", {"terms": ["8"]}, 0),
        ("forbidden_literals", "दिल", "", {"terms": ["ल"]}, 1),
        ("required_terms", "今天天气很好 in C++", "", {"terms": ["天气", "c++"]}, 1),
    ],
)
def test_edition_2(check, output, reference, options, value):
    assert score(check, output, reference, **options) == pytest.approx(value)


@pytest.mark.parametrize(
    ("check", "output", "reference", "value"),
    [
        ("exact_match", "Answer: Rome?\nNo.\n**Final answer**: Paris.\nHope this helps", "Paris", 1),
        ("exact_match", "**ANSWER:**\n\nthe U.S.", "So, answer: the U.S.", 1),
        ("exact_match", 'Answer: {\n"a": 1\n}', {"a": 1}, 1),
        ("exact_match", 'Answer:\n```json\n{\n"a": 1\n}\n```\nDone.', {"a": 1}, 1),
        ("exact_match", "Answer:\n```json\n[1, 2]\n```", [1, 2], 1),
        ("exact_match", "Answer:\n```python\nx = 1\nprint(x)\n```", "x = 1\nprint(x)", 1),
        ("exact_match", "Answer: <\nbecause 3 is less", "<", 1),
        ("exact_match", "Paris", "Paris", 0),
        ("exact_match", "Answer: Paris", "Answer:", ERROR),
        ("contains", "Not Paris. Answer: Rome", "Paris", 0),
        ("numeric_match", "Answer:\n$$\n42\n$$\nChecked 3 times.", 42, 1),
    ],
)
def test_the_answer_after_a_marker(check, output, reference, value):
    assert score(check, output, reference, after="Answer:") == value


def test_an_edition_and_its_defaults_in_a_definition():
    def stored(edition, **options):
        return define({"edition": edition, "reference": "reference", "gate": [{"check": "contains", **options}]})

    assert stored(1) == stored(1, any_of=False) != stored(1, any_of=True)
    assert stored(2) == stored(2, any_of=True) == stored(1) | {"edition": 2} != stored(2, any_of=False)
    assert {common_check(key, "output", "reference")["edition"] for key in COMMON_CHECKS} == {2}
    for edition in (0, 3, True, "2"):
        with pytest.raises(Refused, match="edition"):
            stored(edition)


def released_metrics():
    plain = "numeric_match overlap token_f1 rouge_l changed scope edit_decision edit_progress not_empty json_valid"
    uses = [{"check": check} for check in [*plain.split(), "proportionate_length"]]
    uses += [{"check": "numeric_match", "pick": pick, "decimal_comma": True} for pick in ("first", "only")]
    uses += [{"check": "regex", "pattern": "é"}]
    for check in ("exact_match", "contains"):
        uses += [{"check": check}, {"check": check, "value": ["8", "é"]}]
        uses += [{"check": check, "any_of": flag, "ignore_case": flag} for flag in (True, False)]
    for check in ("required_terms", "forbidden_terms", "required_literals", "forbidden_literals"):
        uses += [{"check": check, "terms": ["8"]}, {"check": check, "terms": "reference"}]
    return [{"source": "input", "reference": "reference", "weights": {"w": use | {"weight": 1}}} for use in uses]


def all_that_released_metrics_give():
    written = (
        r"""7{,}250|250|12\,400|2½|2 1/2|2.5|\frac{3}{4}|3/4|3 \times 10^{8}|12 m^2|–8|-8|8|答案是-8|-\$40|3-5|3,000"""
    )
    written += '|3000|0,9|72.2|2.72|1/0|दिल|दाल|今天天气|é|e\u0301|Mumbai|MUMBAI|C++|{"a":1}|{"a": 1}|[8]|\r\n|?|'
    pieces = written.split("|")
    draw = random.Random(7).random

    def value(pool):
        first, second = (pool[int(draw() * len(pool))] for _ in range(2))
        shapes = [first, first, first, f"{first} {second}", [first, second], {"a": 1}, 8.0, None]
        return shapes[int(draw() * len(shapes))]

    pools = [[pieces[int(draw() * len(pieces))] for _ in range(2)] for _ in range(250)]
    records = [Record(input=value(pool), output=value(pool), reference=value(pool)) for pool in pools]

    def decision(scorer, record):
        try:
            return scorer.decide(record)
        except (Unscorable, MissingPath) as fault:
            return [type(fault).__name__, str(fault)]

    def given_by(metric):
        scorer = Scorer(MetricDefinition.model_validate(definition := define(metric)))
        return [definition, *(decision(scorer, record) for record in records)]

    metrics = [metric | {"candidate": path} for metric in released_metrics() for path in ("output", "output.a")]
    return fingerprint(list(map(given_by, metrics)))


def test_without_an_edition_definitions_and_decisions_are_those_of_the_first_release():
    """The digest was made by the code of that release."""
    assert all_that_released_metrics_give() == "57146da118bd8d03ef4d7c1ee7b191e71616375bed0be4cb1dc7769df1e94ff2"
