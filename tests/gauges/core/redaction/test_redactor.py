import json
import random
import re
import uuid

import pytest

from gauges.core.config import RedactConfig
from gauges.core.config_file import read_config
from gauges.core.errors import Refused
from gauges.core.redaction import redactor as module
from gauges.core.redaction.redactor import Redactor


def redactor(*patterns, kinds=("email", "card", "phone"), key=b"key", **more):
    return Redactor(RedactConfig(kinds=list(kinds), patterns=list(patterns)), key, **more)


def shown(value, *patterns, **more):
    """With each mask cut down to its kind."""
    return json.loads(re.sub(r"(\[\w+):[a-z]{12}\]", r"\1]", json.dumps(redactor(*patterns, **more).within(value))))


FOUND = {
    "email": [
        *("bob@example.com", "Bob.O'Neil+shop@mail.example.co.uk", "josé@bücher.example", "иван@пример.рф"),
        *("bob%40example.com", r"jos\u00e9\u0040example.com", "4155552671@sms.example.com"),
    ],
    # The networks' published test numbers.
    "card": [
        *("4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "2223003122003222", "4222222222222"),
        *("378282246310005", "3782 822463 10005", "3056 930902 5904", "6011111111111117", "3566002020360505"),
        *("6205 5000 0000 0000 004", "4111\u00a01111\u00a01111\u00a01111"),
    ],
    "phone": [
        *("+14155552671", "+1 (415) 555-2671", "+1 555 123 4567", "+1-555-123-4567", "+44 (0)20 7946 0958"),
        *("+49 30 901820", "+33 6 12 34 56 78", "+91 98765 43210", "0049 30 901820", "%2B14155552671"),
        *("(415) 555-2671", "415-555-2671", "415.555.2671", "555-123-4567", "1-800-555-0199", "415 555 2671"),
        *("020 7946 0958", "07700 900123", "06 12 34 56 78", "030/12345678", "(02) 9876 5432", "(+49) 30 901820"),
    ],
}


@pytest.mark.parametrize("kind", FOUND)
def test_each_kind_is_masked_whole_wherever_it_stands(kind):
    places = ["{}", "Use {}.", "({}), or", "'{}'", "a,{},12", r"Error('a\n{}\n')", "请联系{}谢谢", "x={}&y=1"]
    cases = [(place.format(value), place.format(f"[{kind}]")) for value in FOUND[kind] for place in places]
    assert [(text, shown(text)) for text, _ in cases] == cases


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in 2024 4111 1111 1111 1111 12/27 123", "in 2024 [card] 12/27 123"),
        ("4111111111111111 5555555555554444", "[card] [card]"),
        ("+1 415 555 2671 24 hours a day", "[phone] 24 hours a day"),
        ("+14155552671 +14155552672", "[phone] [phone]"),
        ("My phone number is 4155552671, call me at 555-0199", "My phone number is [phone], call me at [phone]"),
        ("a@example.com,b@example.com", "[email],[email]"),
    ],
)
def test_neighbours_neither_hide_a_value_nor_go_with_it(text, expected):
    assert shown(text) == expected


def test_what_only_looks_alike_stays():
    harmless = [
        *("2026-12-31", "31.12.2026", "01.02.2026 10:30", "01-02-2026 1030", "09/11/2026", "2026-01-02 03:04:05.678"),
        *("2026-12-31T16:51:55+01:00", "20261231165155", "1798735915", "1798735915123", "1798735915123456789"),
        *("0.4111111111111111", "4111111111111111.25", "+52.5200066", "+1234567.89", "1 234 567 890", "1,234,567.89"),
        *("4111111111111112", "ORD-2026-000123", "112-1234567-1234567", "INV-415-555-2671", "order 4155552671"),
        *("192.168.100.200", "10.0.19041.1234", "978-3-16-148410-0", "call_12345678", "phone: 2026-12-31"),
        *("react@18.2.0", "logo@2x.png", "@bob", "me@localhost", "01 02 03 04 05 06 07 08", "09:00-17:00 01.02.26"),
    ]
    assert [shown(text) for text in harmless] == harmless


def test_no_timestamp_decimal_or_uuid_is_masked():
    draw, masker = random.Random(1), redactor()
    for _ in range(500):
        moment = draw.uniform(1e9, 2e9)
        values = [*(int(moment * 10**k) for k in (0, 3, 6, 9)), moment, draw.random(), f"{draw.uniform(-180, 180):+}"]
        values += [str(uuid.UUID(int=draw.getrandbits(128))), f"{draw.getrandbits(128):032x}"]
        assert masker.within([values, str(values)]) == [values, str(values)]


def test_numbers_keys_and_named_fields():
    value = {"pan": 4111111111111111, "sheet": 4111111111111111.0, "n": 4111111111111112, "ok": True, "none": None}
    assert shown(value) == value | {"pan": "[card]", "sheet": "[card]"}
    named = {"phone": 4155552671, "user.mobileNumber": ["4155552671"], "hotel": "4155552671", "phone_at": 1798735915}
    assert shown(named) == named | {"phone": "[phone]", "user.mobileNumber": ["[phone]"]}
    by_user = redactor().within({"a@example.com": 1, "b@example.com": 2})
    assert list(by_user.values()) == [1, 2] and "@" not in str(by_user)


def test_json_in_a_text_stays_json_and_its_escapes_hide_nothing():
    inner = json.dumps({"card": 4111111111111111, "tel": "4155552671", "n": 1.50})
    text = '{ "to": "x\\n\\u0062ob@example.com", "to": 1,\n "body": ' + json.dumps(inner) + "}"
    expected = json.dumps('{"card": "[card]", "tel": "[phone]", "n": 1.5}')
    assert shown(text) == '{ "to": "x\\n[email]", "to": 1,\n "body": ' + expected + "}"
    assert shown('{"cut": "bob@example.com", "card": 4111111111111111, "a') == '{"cut": "[email]", "card": [card], "a'


def test_a_mask_depends_on_the_value_and_the_key_and_is_never_masked_again():
    masker = redactor("[a-z]{5}")
    once = masker.text("a@example.com b@example.com a@example.com A@example.com hello").split()
    assert once[0] == once[2] and len(set(once)) == 4
    assert masker.text(" ".join(once)).split() == once
    assert redactor(key=b"other").text("a@example.com") != once[0]


def test_only_the_named_kinds_and_patterns_apply_and_overlaps_leave_nothing():
    assert shown("a@example.com 4111111111111111", kinds=["card"]) == "a@example.com [card]"
    assert shown(["K-12 a@example.com", 123456], r"K-\d+ a", r"^\d{6}$", r"\b") == ["[redacted]", "[redacted]"]


def test_a_secret_is_hidden_before_a_pattern_can_split_it():
    assert shown("sk-ab123456cd", r"\d{6}", hide=lambda text: text.replace("sk-ab123456cd", "[hidden]")) == "[hidden]"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("patterns = ['(']", "not a regular expression"),
        ("patterns = ['a*']", "matches the empty text"),
        ('patterns = ["\\bK1"]', "single quotes"),
        ('kinds = ["emails"]', "'email', 'card' or 'phone'"),
        ('key_env = "not a name"', "name of an environment variable"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(line, cause):
    with pytest.raises(Refused, match=cause):
        read_config(f"[redact]\n{line}")


def test_a_slow_pattern_is_stopped_and_named(monkeypatch):
    monkeypatch.setattr(module, "FIRST_SECONDS", 0.02)
    with pytest.raises(Refused, match=r"\(a\|aa\)\+\$.* too slow"):
        redactor("(a|aa)+$").text("a" * 60 + "!")
