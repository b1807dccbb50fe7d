"""No page shows one of our strangest words without explaining it."""

import re
from pathlib import Path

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
    assert {*KINDS, REVIEW}.union(*named.values()) <= set(GLOSSARY)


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
