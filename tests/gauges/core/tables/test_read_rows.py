import csv
import datetime
import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from gauges.core.errors import Refused
from gauges.core.tables.reader import read_rows
from gauges.core.tables.writer import csv_lines
from tests.support.needs import public_data

CSV = 'id,ticket_title,tags\n007,"Café, closed",[]\n107505301260286111,no,"[""a""]"\n'
ROWS = [
    {"id": "007", "ticket_title": "Café, closed", "tags": []},
    {"id": "107505301260286111", "ticket_title": "no", "tags": ["a"]},
]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
YAML = (
    "- {id: 007, ticket_title: 'Café, closed', tags: []}\n- id: '107505301260286111'\n  ticket_title: no\n  tags: [a]\n"
)


def separated(separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(csv.reader(io.StringIO(CSV)))
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / "upload").write_bytes(content.encode() if isinstance(content, str) else content)
        return [row.values for row in read_rows(tmp_path / "upload", name)]

    return read


SAVED = {
    "clean.csv": CSV,
    "bom.CSV": CSV.encode("utf-8-sig"),
    "windows.csv": separated(";").encode("utf-8-sig"),
    "unicode.tsv": separated("\t").encode("utf-16"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "hint.csv": "sep=|\n" + separated("|"),
    "title.csv": "Tickets,,\n,,\n" + CSV,
    "title-with-comma.csv": "Tickets, March\n\n" + separated(";"),
    "set-apart.csv": "Tickets, March\n\n" + CSV,
    "notes.csv": "# Exported: today\n# Source: desk\n" + CSV,
    "empty-rows.csv": CSV.replace("\n", "\n\n,,\n  \n"),
    "headings.csv": CSV.replace("id,ticket_title", "ID ,Ticket Title"),
    "padded.csv": 'id, ticket_title, tags\n007, "Café, closed", []\n107505301260286111, no, "[""a""]"\n',
    "trailing.csv": CSV.replace("\n", ",\n"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "lines.json": LINES,
    "list.json": json.dumps(ROWS, indent=2),
    "list.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"name": "tickets", "cases": ROWS}),
    "list.yaml": YAML,
    "wrapped.yml": "cases:\n" + YAML,
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, name):
    assert read(name, SAVED[name]) == ROWS


def laughs(levels):
    return (
        "- a0: &a0 [" + "x" * 1000 + "]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))
    )


FAULTY = {
    "infinite.jsonl": ('{"x": 1}\n{"a": {"x": -Infinity}}\n', 'line 2: the field "a.x" is infinite'),
    "huge.json": ('[\n{"x": 1e999}]', 'line 2: the field "x"'),
    "twice.jsonl": ('{"x": 1, "x": 2}', '"x" appears twice'),
    "cut.jsonl": ('{"x": 1}\n{"x": "a', "line 2: this is not valid JSON"),
    "cut.json": ('[{"x": 1}', "closes the list"),
    "python.jsonl": ("{'x': 1}", "straight double quotes"),
    "scalars.json": ("[1, 2]", "must be an object"),
    "deep.jsonl": ('{"x":' + "[" * 100 + "]" * 100 + "}", "100 levels"),
    "deeper.json": ("[" * 100_000, "100 levels"),
    "deep.yaml": ("- x: " + "[" * 100 + "]" * 100, "100 levels"),
    "laughs.yaml": (laughs(40), "32,000,000 characters"),
    "loop.yaml": ("- &a {x: *a}", "no finished value"),
    "code.yaml": ("- x: !!python/name:os.getcwd ''", "has no JSON form"),
    "infinite.yaml": ("- x: .inf", "not a finite number"),
    "broken.yaml": ("- x: 1\n y: [", "line 2: this is not valid YAML"),
    "open-quote.csv": ('a,b\n1,"x\n2,y\n', "line 2: a quoted cell"),
    "long-row.csv": ("a,b\n1,2\n1,2,3\n3,4\n", 'line 3: column 3 holds "3"'),
    "same-name.csv": ("a,A\n1,2\n", 'both named "a"'),
    "two-headers.csv": ("Ticket,,Result\nid,title,ok\n1,a,yes\n", "one header row"),
    "totals.csv": ("id,n\na,1\nTotal,1\n", "line 3: .* totals"),
    "czech.csv": (("name\n" + "Smith\n" * 9000 + "Dvořák\n").encode("cp1250"), "Dvo��k.*CSV UTF-8"),
    "binary.csv": (bytes(range(256)), "UTF-8"),
    "cut.csv.gz": (gzip.compress(CSV.encode())[:-9], "incomplete gzip"),
    "text.xlsx": (CSV, "not a readable .xlsx"),
    "notes.docx": (CSV, r"\.csv, \.tsv"),
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_file_is_refused_with_its_place_and_cause(read, name):
    content, words = FAULTY[name]
    with pytest.raises(Refused, match=f"^{name}.*{words}"):
        read(name, content)


def test_a_gzip_bomb_is_refused(read):
    with pytest.raises(Refused, match="unpacks to more than 128 MiB"):
        read("bomb.jsonl.gz", gzip.compress(b" " * 2**20) * 200)


@pytest.mark.parametrize(("name", "start"), [("a.csv", "text\n"), ("a.jsonl", '{"text": "')])
def test_an_endless_cell_is_refused(read, name, start):
    with pytest.raises(Refused, match="32,000,000 characters"):
        read(name, start + "x" * 32_000_001)


def test_json_rows_keep_their_lines_across_reads(tmp_path):
    rows = [{"n": number, "text": "é" * 9_000, "ok": True} for number in range(300)]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    found = [(row.place, row.values) for row in read_rows(tmp_path / "a.jsonl")]
    assert found == [(f"line {row['n'] + 1}", row) for row in rows]


def test_a_column_is_json_only_if_every_filled_cell_is(read):
    assert read("a.csv", "a,b,c\n[1],[1],1\n,[sic], x\n") == [
        {"a": [1], "b": "[1]", "c": "1"},
        {"a": None, "b": "[sic]", "c": " x"},
    ]


def test_one_column_of_prose_stays_whole(read):
    texts = ["Stop; look", "Wait; see", "Go; now"]
    assert read("a.csv", "\n".join(["question", *texts])) == [{"question": text} for text in texts]


def test_row_numbers_from_pandas_get_a_name(read):
    assert read("a.csv", ",text\n0,a\n") == [{"row_index": "0", "text": "a"}]


def test_yaml_types_only_what_json_would(read):
    text = "- &base {n: 107505301260286111, x: 0.5, ok: true, none: ~, day: 2024-01-31, at: 12:30}\n- {<<: *base, x: 1}"
    first = {"n": 107505301260286111, "x": 0.5, "ok": True, "none": None, "day": "2024-01-31", "at": "12:30"}
    assert read("a.yaml", text) == [first, first | {"x": 1}]


def test_a_workbook_gives_text_from_its_first_table(read):
    book = Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Cases")
    for row in (["Tickets"], [], ["ID", "N", "Day", "OK"], [7, 0.1 + 0.2, datetime.date(2024, 1, 31), True], [4242, 3]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    saved, patched = io.BytesIO(), io.BytesIO()
    book.save(saved)
    # openpyxl would round a long number on saving, as Excel does.
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(patched, "w") as new:
        for part in old.namelist():
            new.writestr(part, old.read(part).replace(b">4242<", b">107505301260286111<"))
    assert read("a.xlsx", patched.getvalue()) == [
        {"id": "007", "n": "0.3", "day": "2024-01-31", "ok": "TRUE"},
        {"id": "107505301260286111", "n": "3", "day": "", "ok": ""},
    ]


def test_csv_spectrum_reads_as_its_json():
    files = sorted((public_data() / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(files) == 11
    for path in files:
        expected = json.loads((path.parent.parent / "json" / f"{path.stem}.json").read_bytes())
        if path.stem == "json":
            expected = [row | {"val": json.loads(row["val"])} for row in expected]
        assert [row.values for row in read_rows(path)] == expected, path.name


def test_exported_text_is_no_formula_and_numbers_stay_numbers():
    lines = csv_lines(["a"], [["=1+1"], ["-5"], ["@x"], ["\tx"], [-5], [True], [{"k": "你"}], ["\ud800"]])
    assert [cell for (cell,) in csv.reader(lines)] == [
        *("a", "'=1+1", "'-5", "'@x", "'\tx", "-5", "true", '{"k": "你"}', "\\ud800")
    ]


cells = st.text("=+-@'\",;|\t\r\n []{}1a#你🙂\0", max_size=8) | st.sampled_from(["[1]", "'{}", "Total"])


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_exported_text_imports_again(tmp_path_factory, texts):
    rows = [[f"T-{number}", *pair, {"list": list(pair)}] for number, pair in enumerate(texts)]
    path = tmp_path_factory.getbasetemp() / "exported.csv"
    path.write_bytes("".join(csv_lines(["id", "a", "b", "c"], rows)).encode())
    assert [list(row.values.values()) for row in read_rows(path)] == rows
