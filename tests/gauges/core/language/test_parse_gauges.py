import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gauges.core.gauge import (
    Argument,
    Bar,
    GaugeSpec,
    ViaCoerce,
    ViaExec,
    ViaLabels,
    ViaMetric,
    ViaPrompt,
    ViaReview,
)
from gauges.core.language import LanguageError, parse, render

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

FILE = """# Triage
gauge correct {
  judge via exec "python3 ./judge.py" streaming
  expect P(ok) at least 0.9
  files "data/*.txt", "words.json"
  timeout 2.5
}
gauge tone {
  judge via coerce Tone(input.ticket.title, reply=facts.Reply.text)
  inputs correct, std.latency
  for triage, 6b_finetuning
  range -1 to 5
  lower is better
}
gauge polite { judge via prompt "Polite?" model "local/qwen3:latest" }
gauge edit { judge via metric editorial@v1 }
gauge truth { judge via labels "labels.csv" }
gauge person { judge via review }
gauge std.latency { expect p90 at most 800 }
"""


def specs(text):
    return [declared.spec for declared in parse(text, "a.gauges")]


def test_every_clause_is_read():
    assert specs(FILE) == [
        GaugeSpec(
            "correct",
            ViaExec("python3 ./judge.py", streaming=True),
            Bar("P", "at least", 0.9, "ok"),
            files=("data/*.txt", "words.json"),
            timeout=2.5,
        ),
        GaugeSpec(
            "tone",
            ViaCoerce("Tone", (Argument("input.ticket.title"), Argument("facts.Reply.text", "reply"))),
            inputs=("correct", "std.latency"),
            programs=("triage", "6b_finetuning"),
            range=(-1, 5),
            declares_lower=True,
        ),
        GaugeSpec("polite", ViaPrompt("Polite?", "local/qwen3:latest")),
        GaugeSpec("edit", ViaMetric("editorial", "v1")),
        GaugeSpec("truth", ViaLabels("labels.csv")),
        GaugeSpec("person", ViaReview()),
        GaugeSpec("std.latency", None, Bar("p90", "at most", 800)),
    ]
    assert [declared.line for declared in parse(FILE, "a.gauges")] == [2, 8, 15, 16, 17, 18, 19]


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + FILE,
        FILE.replace("\n", "\r\n"),
        FILE.replace("\n", "\r"),
        FILE.replace("  ", "\u00a0\t"),
        FILE.replace("0.9", "0,9"),
        FILE.replace('"labels.csv"', "“labels.csv”"),
    ],
    ids=["bom", "crlf", "cr", "no-break spaces", "decimal comma", "curly quotes"],
)
def test_a_file_as_people_type_it_gives_the_clean_gauges(typed):
    assert parse(typed, "a.gauges") == parse(FILE, "a.gauges")


def test_whipplescript_blocks_load():
    text = '''// sites, hyphens, bare coerce judges and repeated inputs
    gauge due-date on summarize.extract { judge via coerce DueDate inputs a inputs b }
    gauge kind { judge via prompt """Is "{{ output }}"\n kind? \\n""" }'''
    assert specs(text) == [
        GaugeSpec("due-date", ViaCoerce("DueDate", ()), inputs=("a", "b")),
        GaugeSpec("kind", ViaPrompt('Is "{{ output }}"\n kind? \\n')),
    ]


def test_no_word_is_reserved():
    assert specs("gauge gauge { for for, model judge via review }") == [
        GaugeSpec("gauge", ViaReview(), programs=("for", "model"))
    ]


@pytest.mark.parametrize(
    ("clause", "column", "words"),
    [
        ("expct mean at least 1", 1, 'Did you mean "expect"'),
        ("expect mean >= 1", 13, '"at least"'),
        ("expect P(ok) at least 90", 23, "between 0 and 1"),
        ("expect P(ok) at least 90%", 23, "0.9 for 90%"),
        ("expect mean at most 1,234", 21, "ambiguous"),
        ("expect median at most 1", 8, "no statistic"),
        ("expect p101 at most 1", 8, "p0 to p100"),
        ("expect mean at least 70 range 0 to 1", 1, "outside the range"),
        ("lower is better expect mean at least 1", 1, "contradicts"),
        ("judge via review", 1, 'already has "judge", on line 1'),
        ("timeout 0", 9, "more than 0"),
        ("timeout 30s", 11, "without a unit"),
        ("timeout5", 1, 'Did you mean "timeout"'),
        ("range 1 to 0", 1, "lower number"),
        ("streaming", 1, "Only an exec judge"),
        ('model "local/qwen"', 1, "Only a prompt, claims or rubric judge"),
        ("inputs std.cost", 8, "std.spend"),
        ("files 'a.txt'", 7, "double quotes"),
        ('files "a.txt', 7, "Close the text"),
        ('files ""', 7, "empty"),
        (f"for {'x' * 101}", 5, "100 characters"),
        ("gauge b {", 1, "Close the gauge above"),
    ],
)
def test_a_faulty_clause_is_located_and_the_fix_is_given(clause, column, words):
    with pytest.raises(LanguageError) as caught:
        parse(f"gauge a {{ judge via review\n{clause}\n}}", "a.gauges")
    assert (caught.value.source, caught.value.line, caught.value.column) == ("a.gauges", 2, column)
    assert str(caught.value).startswith(f"a.gauges:2:{column}: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gauge a {}", "no judge"),
        ("gauge a { judge via review", "ends too soon"),
        ("gauge a.b { judge via review }", "a_b"),
        ("gauge a { judge via metric m }", "m@v1"),
        ("gauge a { judge via metric m@latest }", 'no "latest"'),
        ("gauge a { judge via coerce T(inptu.x) }", 'Did you mean "input"'),
        ("gauge a { judge via coerce T(facts) }", "class of the fact"),
        ("gauge a { judge via coerce T(x=input, output) }", "cannot follow"),
        ("gauge a { judge via coerce T(x=input, x=output) }", "bound twice"),
        ('gauge a { judge via prompt "x" model "qwen" }', "provider/model"),
        ('gauge a { judge via exec "x\n files "y" }', "line 1 may lack its closing quote"),
        ("gauge std.spend { judge via review }", "built in"),
        ("gauge std.spend { expect P(ok) at least 1 }", "mean or a percentile"),
    ],
)
def test_a_faulty_block_is_refused(text, words):
    with pytest.raises(LanguageError, match=r"a\.gauges:\d+:\d+") as caught:
        parse(text, "a.gauges")
    assert words in str(caught.value)


names = st.sampled_from(["a", "gauge", "for", "model", "on", "P", "6b-x", "größe", "_1", "1e5", "streaming"])
texts = st.text('ab "\\\n\r\t#/“”{}un0\x1b\u2028你', min_size=1).filter(str.strip)
numbers = st.floats(allow_nan=False, allow_infinity=False)
paths = st.sampled_from(["record", "input.a.0", "output", "meta.two words", "facts.Reply.text", 'input.a"b'])


def distinct(items):
    return st.lists(items, unique=True, max_size=3).map(tuple)


arguments = st.builds(
    lambda by_position, by_name: (*map(Argument, by_position), *(Argument(p, n) for n, p in by_name.items())),
    distinct(paths),
    st.dictionaries(names, paths, max_size=2),
)
judges = st.one_of(
    st.builds(ViaExec, texts, st.booleans()),
    st.builds(ViaLabels, texts),
    st.builds(ViaReview),
    st.builds(ViaMetric, names, names),
    st.builds(ViaCoerce, names, arguments),
    st.builds(ViaPrompt, texts, st.sampled_from([None, "local/a/b:1"])),
)
chance_bars = st.builds(Bar, st.just("P"), st.sampled_from(["at least", "at most"]), st.floats(0, 1), names)
statistical_bars = st.builds(Bar, st.sampled_from(["mean", "p5", "p90"]), st.just("at most"), numbers)
gauges = st.builds(
    lambda scale, **parts: GaugeSpec(**scale, **parts),
    st.fixed_dictionaries({"bar": statistical_bars})
    | st.fixed_dictionaries({"bar": st.none() | chance_bars, "range": st.sampled_from([None, (-1e-9, 1e22)])}),
    name=names,
    judge=judges,
    inputs=distinct(names),
    programs=distinct(names),
    datasets=distinct(names),
    files=distinct(texts),
    timeout=st.floats(1e-9, 86400),
    declares_lower=st.booleans(),
)


@seeded
@given(gauges)
def test_printing_then_parsing_is_the_identity(spec):
    assert specs(render(spec)) == [spec]


@seeded
@given(st.integers(0, len(FILE)), st.integers(0, 30), st.text(max_size=5) | st.sampled_from(FILE.split()))
def test_any_text_gives_gauges_or_a_located_error(start, length, inserted):
    text = FILE[:start] + inserted + FILE[start + length :]
    try:
        found = specs(text)
    except LanguageError as error:
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        assert 1 <= error.column <= len(lines[error.line - 1]) + 1
    else:
        assert specs("".join(map(render, found))) == found
