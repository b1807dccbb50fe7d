import pytest

from gauges.core.errors import Refused
from gauges.core.tables.case_ids import match_ids, require_same_start


@pytest.mark.parametrize(
    ("written", "case"),
    [
        *[("7", "007"), ("007", "7"), ("7.0", "7"), ("7,00", "7"), ("1.1", "1.10"), ("0", "000")],
        *[("1,234", "1234"), ("1.234", "1234"), ("1\u202f234", "1234"), ("'007", "007"), ('="007"', "007")],
        *[("t-1", "T-1"), ("TRUE", "true"), ("cafe\u0301", "café"), ("１２", "12")],
    ],
)
def test_an_id_finds_its_case_however_a_spreadsheet_spelt_it(written, case):
    assert match_ids([written], ["other", case, "70"]) == {written: case}


@pytest.mark.parametrize(
    ("written", "case"), [("T1", "T-1"), ("70", "7"), ("7.5", "7"), ("-7", "7"), ("02-Jan", "1-2")]
)
def test_another_id_finds_nothing(written, case):
    assert match_ids([written], [case]) == {}


def test_an_id_that_could_be_two_cases_is_refused_unless_another_row_has_one_of_them():
    with pytest.raises(Refused, match='"7" could mean any of the cases "07", "007"'):
        match_ids(["7"], ["07", "007"])
    assert match_ids(["1", "1.000"], ["1", "1000"]) == {"1": "1", "1.000": "1000"}
    assert match_ids(["a", "A"], ["A", "a"]) == {"a": "a", "A": "A"}


def ids(first, last):
    return [str(number) for number in range(first, last + 1)]


@pytest.mark.parametrize(
    ("written", "cases"), [((0, 9), (1, 10)), ((0, 4), (1, 10)), ((1, 10), (0, 9)), ((2, 11), (1, 10))]
)
def test_row_numbers_from_another_start_are_refused(written, cases):
    with pytest.raises(Refused, match="the case beside its own"):
        require_same_start(ids(*written), ids(*cases))


@pytest.mark.parametrize("written", [(1, 10), (2, 10), (1, 11), (0, 10), (5, 11)])
def test_a_part_of_the_cases_or_a_stray_row_is_no_other_start(written):
    require_same_start(ids(*written), ids(1, 10))
