"""No page shows one of our strangest words without explaining it."""

import re
from html import unescape
from pathlib import Path

from django.template import Context, Template

import runs
from evalsite.pages.tags.terms import GLOSSARY
from gauges.core.judges import KINDS, REVIEW
from runs.actions.pins import pin
from tests.support.evaluating import CORRECT, evaluate, set_up
from tests.support.gauge_pages import model_config
from tests.support.model_server import ModelServer
from tests.support.pages import send, words

STEMS = {word: word.removesuffix("e") for word in ("regen", "ledger", "coerce", "suppose", "settle", "protocol")}
TEMPLATES = Path(runs.__file__).parent.with_name("templates")
LABEL = '[metrics.kind.v1]\nedition = 2\nreference = "reference.answer"\nweights = { label = 1 }\npass_at = 1\n'
TYPED = "gauge tone {\n judge via coerce Tone(input.text, output)\n}\n"


def strange_words(text):
    return {word for word, stem in STEMS.items() if re.search(rf"\b{stem}", text, re.IGNORECASE)}


def test_a_template_explains_the_words_that_it_shows():
    named = {}
    for path in TEMPLATES.rglob("*.html"):
        source = path.read_text()
        named[path] = {
            "".join(found).lower() for found in re.findall(r'{% (?:term|explains) "(\w+)"|"(\w+)"\|meaning', source)
        }
        explained = named[path] | ({"regen"} if "provenance" in named[path] else set())
        assert strange_words(re.sub(r"<[^>]*>", " ", re.sub(r"{[{%#].*?[#%}]}", "", source))) <= explained, path
    assert {*KINDS, REVIEW}.union(*named.values()) <= {word.lower() for word in GLOSSARY}


def test_a_page_explains_the_words_that_come_from_its_data_and_leaves_the_users_own_alone(client, workspace):
    with ModelServer() as server:
        set_up(workspace, toml=model_config(server), gauges=CORRECT + TYPED)
        evaluation = evaluate().pk
    live, own = send({"input": {"text": "a"}, "output": "A"}, {"input": {"text": "b"}, "output": "the bar is met"})
    pin(live, "kept")
    seen = set()
    for path in (
        *("/", "/runs/", f"/runs/{live.pk}/", "/runs/pins/", "/evaluations/", f"/evaluations/{evaluation}/"),
        *(
            "/gauges/",
            "/gauges/tone/",
            "/gauges/correct/",
            "/programs/",
            "/new/evaluation/?program=upper&dataset=cases",
        ),
    ):
        page = client.get(path)
        shown, main = strange_words(words(page)), page.text.partition("</main>")[0]
        assert page.status_code == 200 and shown <= set(re.findall(r'aria-describedby="term-(\w+)"', main)), path
        seen |= shown
    assert seen == set(STEMS)
    assert ">the bar is met<" in client.get(f"/runs/{own.pk}/").text


def test_the_words_of_statistics_explain_themselves_where_they_stand(client, workspace):
    set_up(workspace, gauges="gauge correct {\n judge via metric kind@v1\n}\n", toml=LABEL)
    once, twice, again = evaluate().pk, evaluate(repeats=2).pk, evaluate(repeats=2).pk
    pages = {
        f"/compare/?baseline={once}&candidate={twice}&group=input.text": (
            "p P(better) interval around-no-change exploratory drift macro-F1"
        ),
        f"/evaluations/{twice}/": "pass^k pass@k macro-F1 N",
        f"/rank/?ids={once},{twice},{again}": (
            "tied-for-best mean interval gap latency Holm's-correction lead told-apart"
        ),
    }
    for path, expected in pages.items():
        main, _, rest = unescape(client.get(path).text).partition("</main>")
        explained = set(re.findall(r'aria-describedby="term-([^"]+)"', main))
        assert set(expected.split()) <= explained <= set(re.findall(r'id="term-([^"]+)"', rest)), path


def test_only_an_explained_word_has_a_dotted_line():
    sheets = TEMPLATES.with_name("evalsite").glob("static/*.css")
    rules = [line for sheet in sheets for line in sheet.read_text().splitlines()]
    assert [rule.split()[0] for rule in rules if re.search(r"(decoration|border-bottom)[^;]*dotted", rule)] == [".term"]


def test_a_sentence_stays_text_around_its_explained_words():
    shown = Template("{{ text|explained }}").render(Context({"text": "<b>pass^4</b> on drift_rate, adrift"}))
    assert (
        shown
        == '&lt;b&gt;<span class="term" aria-describedby="term-pass^k">pass^4</span>&lt;/b&gt; on drift_rate, adrift'
    )
