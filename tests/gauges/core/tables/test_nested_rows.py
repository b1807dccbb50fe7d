import json

import pytest

from gauges.core.errors import Refused
from gauges.core.tables.layout import Layout
from gauges.core.tables.mapping import choose_mapping, preview, read_cases
from gauges.core.tables.reader import read_rows
from tests.support.needs import public_data


@pytest.fixture
def read(tmp_path):
    def read(document, rows):
        (tmp_path / "a.json").write_text(json.dumps(document))
        return [row.values for row in read_rows(tmp_path / "a.json", layout=Layout(rows))]

    return read


def test_xquad_has_a_case_for_each_question_and_no_answer_in_its_input():
    path, layout = public_data() / "xquad" / "xquad.en.json.gz", Layout("data.paragraphs.qas")
    cases = list(read_cases(path, choose_mapping(preview(path, layout=layout).fields), layout=layout))
    assert (len(cases), len({case.input["context"] for case in cases})) == (1190, 240)
    assert {(*case.input, *case.reference) for case in cases} == {("question", "context", "answers")}


def test_a_row_inherits_its_parents_fields_and_loses_none(read):
    document = {"v": 2, "docs": [{"id": "d", "qas": [{"id": "a"}, {"id": "b"}]}, {"id": "e", "qas": []}]}
    assert read(document, "docs.qas") == [{"id": "a", "docs_id": "d", "v": 2}, {"id": "b", "docs_id": "d", "v": 2}]


def test_another_table_in_the_file_is_not_inherited(read):
    assert read({"train": [{"q": 1}], "test": [{"q": 2}]}, "test") == [{"q": 2}]


@pytest.mark.parametrize(
    ("rows", "words"),
    [("docs.qa", 'item 1 of docs: there is no field "qa".*"qas"'), ("docs.qas", "not an object"), ("docs.", "a path")],
)
def test_a_path_that_leads_to_no_rows_is_refused(read, rows, words):
    with pytest.raises(Refused, match=words):
        read({"docs": [{"qas": ["a"]}]}, rows)


def test_rows_that_inherit_too_much_are_refused(read):
    with pytest.raises(Refused, match="more than 128 MiB"):
        read({"text": "x" * 100_000, "qas": [{}] * 2_000}, "qas")
