import pytest

from gauges.core.errors import Refused
from gauges.core.typed import decode, parse_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 0,9 ", 0.9),
        ("0,125", 0.125),
        ("1.234", 1.234),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1,234,567", 1234567),
        ("−.5", -0.5),
        ("1e-3", 0.001),
    ],
)
def test_numbers_are_read_as_people_type_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,234", "ambiguous. Write 1234 or 1.234"),
        ("90%", "percentage"),
        ("1e999", "too large"),
        *((text, "not a number") for text in ("", "nan", "inf", "1_0", "1,2,3", "1 2")),
    ],
)
def test_other_numbers_are_refused(text, words):
    with pytest.raises(Refused, match=words):
        parse_number(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["Meet me at the café", "“Größe” costs 5 € – a naïve price\r\n", "id\nJosé\n"])
def test_text_is_decoded(text, encoding):
    assert decode(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize("content", ["Dvořák".encode("cp1250"), "café".encode("cp1252"), bytes(range(256))])
def test_a_code_page_is_never_guessed(content):
    with pytest.raises(Refused, match=r"a\.txt.*UTF-8"):
        decode(content, "a.txt")
