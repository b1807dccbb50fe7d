"""Conversations, steps, previews, sessions and runs side by side, wherever they are shown."""

import json
import re
from html import unescape

import pytest
from django.urls import reverse

from runs.actions.sync import require_sync
from runs.models import Run, RunSession
from runs.reports.markdown import markdown
from runs.results.step_tree import Passage, passages_in
from tests.runs.test_migrations import migrate
from tests.support.evaluation_pages import fetch, link, words
from tests.support.pages import HOSTILE, send

SYSTEM = {"role": "system", "content": "The same policy. " * 1000}
HISTORY = [SYSTEM, {"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Yes?"}]
ASKED = {"role": "user", "content": "Book **seat** 4"}
BOOKED = {"role": "assistant", "content": "It is **booked**.\nEnjoy."}
SHAPES = {
    "openai": [
        {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "book", "arguments": '{"seat": 4}'}}]},
        {"role": "tool", "tool_call_id": "a", "content": "Error: full"},
    ],
    "anthropic": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "book", "input": {"seat": 4}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Error: full"}]},
    ],
    "genai": [
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "book", "arguments": {"seat": 4}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": "Error: full"}]},
    ],
}
DECLARED = '[metrics.calls.v1]\nreference = "reference.calls"\nweights.tool_calls = 1\npass_at = 1\n'


def calling(*calls):
    messages = [*HISTORY, ASKED]
    for name, arguments, result in calls:
        messages.append({"role": "assistant", "tool_calls": [{"function": {"name": name, "arguments": arguments}}]})
        messages.append({"role": "tool", "content": result})
    return [*messages, BOOKED]


FIND, BOOK = ("find", {"to": "Oslo"}, "HAT1"), ("book", {"seats": [4]}, "done")
MISBOOK = ("book", {"seats": [5], "meal": True}, "done")


def test_each_shape_reads_as_a_conversation_with_its_json_a_click_away(client):
    outputs = [{"messages": [SYSTEM, ASKED, *calls, BOOKED]} for calls in SHAPES.values()]
    for run, output in zip(send(*({"output": output} for output in outputs)), outputs, strict=True):
        html = fetch(client, f"/runs/{run.pk}/")
        assert "It is <strong>booked</strong>.<br>\nEnjoy." in html
        assert '<details class="folded"><summary><span class="clip">The same policy.' in html
        assert "User Book seat 4 Assistant call 1 book failed 4 Error: full" in words(html)
        assert "1 step failed. The run went on" in words(html)
        assert json.loads(fetch(client, re.search(r'href="([^"]*)">Raw JSON', html)[1])) == output


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("<img src=x onerror=alert(1)>", "&lt;img src=x onerror=alert(1)&gt;"),
        ("[a](javascript:alert(1))", "[a](javascript:alert(1))"),
        ("[a](/runs/) ![b](data:image/png;base64,AA)", "[a](/runs/) ![b](data:image/png;base64,AA)"),
        ("[1]: https://example.com", "[1]: https://example.com"),
        ("2*3*4, a**2 + b**2, (a+b)*(c+d)*e", "2*3*4, a**2 + b**2, (a+b)*(c+d)*e"),
        ("*so* **2*3** 是**好**的", "<em>so</em> <strong>2*3</strong> 是<strong>好</strong>的"),
        (
            "![<b>](https://example.com/a.png)",
            '<a href="https://example.com/a.png" rel="noopener noreferrer nofollow">Image: &lt;b&gt;</a>',
        ),
    ],
)
def test_markdown_runs_nothing_fetches_nothing_and_hides_nothing(text, html):
    assert markdown(text) == f"<p>{html}</p>\n"


def test_an_attachment_is_named_without_its_bytes(client):
    parts = {
        "image · image/png": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBO"}},
        "image · image/gif": {"type": "image_url", "image_url": {"url": "data:image/gif;base64,iVBO"}},
        "image · https://example.com/a.png": {"type": "input_image", "image_url": "https://example.com/a.png"},
        "audio · wav": {"type": "input_audio", "input_audio": {"data": "iVBO", "format": "wav"}},
        "video · video/mp4": {"type": "blob", "modality": "video", "mime_type": "video/mp4", "content": "iVBO"},
        "file · a.pdf": {"type": "file", "file": {"filename": "a.pdf", "file_data": "iVBO"}},
        "type: map · city: Oslo": {"type": "map", "city": "Oslo"},
    }
    (run,) = send({"input": [{"role": "user", "content": list(parts.values())}], "output": "Seen"})
    assert re.findall("Attachment: ([^<]*)", fetch(client, f"/runs/{run.pk}/")) == list(parts)


def test_a_runs_own_text_stays_text(client):
    name = HOSTILE[:-1]
    step = {"kind": "tool", "name": name, "input": {HOSTILE: HOSTILE}, "error": name, "model": name}
    found = {"kind": "retrieval", "name": "a", "output": [{"id": HOSTILE, "text": HOSTILE, HOSTILE: HOSTILE}]}
    output = {
        "messages": [*calling((HOSTILE, {HOSTILE: 1}, HOSTILE)), {"role": "user", "content": HOSTILE}],
        HOSTILE: 1,
    }
    common = {"output": output, "meta": {"session": HOSTILE}}
    one, other = (run.pk for run in send(common | {"steps": [step, found]}, common))
    for path in (f"/runs/{one}/", f"/runs/{one}/?at=2", f"/runs/{other}/", f"/runs/{one}/beside/{other}/", "/review/"):
        html = client.get(path).text
        assert "&lt;script&gt;alert(1)" in html and "<script>alert" not in html


def test_every_turn_of_a_long_conversation_can_be_reached(client):
    messages = [{"role": ("user", "assistant")[at % 2], "content": f"turn{at}."} for at in range(600)]
    messages[0]["content"] += "x" * 9000 + " the very end"
    (run,) = send({"output": {"log": messages, "ticket": 7}})
    html, seen = fetch(client, f"/runs/{run.pk}/").partition('id="steps"')[0], []
    assert "turn599." in html and "turn300." not in html and "the very end" not in html
    assert "the very end" in client.get(unescape(re.search(r'href="([^"]*turn=0)"', html)[1])).text
    while True:
        seen += map(int, re.findall(r"turn(\d+)\.", html))
        if not (gap := re.search(r'class="gap"><a href="([^"]*)"', html)):
            break
        html = client.get(unescape(gap[1]), headers={"HX-Request": "true"}).text
    assert sorted(seen) == list(range(600))
    for query in ("path=log&turn=600", "path=ticket&turns=all", "path=nothing"):
        assert client.get(f"/runs/{run.pk}/parts/output/?{query}").status_code == 404


def test_a_conversation_within_a_steps_value_can_be_read_whole(client):
    value = {"history": [{"role": "user", "content": "x" * 9000 + " the very end"}], "n": 1}
    (run,) = send({"output": "", "steps": [{"name": "plan", "input": value, "output": json.dumps(value)}]})
    links = re.findall(r'href="([^"]*path=0\.[^"]*)"', fetch(client, f"/runs/{run.pk}/"))
    assert len(links) == 4 and all("the very end" in client.get(unescape(each)).text for each in links)


def test_a_conversation_that_a_step_holds_as_json_text_reads_as_one(client):
    (run,) = send({"output": "", "steps": [{"name": "plan", "input": json.dumps([ASKED])}]})
    assert "Book <strong>seat</strong> 4" in fetch(client, f"/runs/{run.pk}/")


@pytest.mark.parametrize("text", ["**a** " + "![" * 100, "**a**|" * 100 + "\n" + "-|" * 100 + "\na" * 100])
def test_a_message_that_is_slow_to_read_as_markdown_stays_as_it_is(text):
    assert markdown(text) == f'<div class="value">{text}</div>'
    assert "<td>[1]</td>" in markdown("|a|b|\n|-|-|\n" + "|[1]|[2]|\n" * 500)


def test_arguments_that_nest_without_end_stay_text(client):
    for depth in (800, 900, 950):
        (run,) = send({"output": calling(("book", "[" * depth + "]" * depth, "done"))})
        assert "[" * depth in fetch(client, f"/runs/{run.pk}/")


def test_the_tree_has_each_steps_place_in_time_its_tokens_and_its_cost(client, workspace):
    workspace.write(
        "evalsite.toml", '[providers.a]\nbase_url = "http://127.0.0.1:9"\nprices.m = {input=1000, output=0}'
    )
    usage, passages = (
        {"input_tokens": 1000, "output_tokens": 200},
        [{"id": "p7", "text": "Bags", "score": 0.25}, "Seats"],
    )
    steps = [
        {"name": "agent", "started_at": "2025-03-01T00:00:00Z", "latency_ms": 4000, "error": "handed up"},
        {"name": "search", "kind": "retrieval", "output": passages},
        {"name": "plan", "parent": 1, "kind": "model", "model": "m", "usage": usage},
        {"name": "book", "parent": 3, "error": "full", "started_at": "2025-03-01T00:00:01Z", "latency_ms": 2000},
    ]
    (run,) = send({"output": "Booked", "steps": steps})
    html = fetch(client, f"/runs/{run.pk}/")
    rows = re.findall(r'<a role="treeitem".*?</a>', html)
    assert [words(row) for row in rows] == ["agent failed 4.0 s", "plan m 1,200 $1.00", "book failed 2.0 s", "search"]
    assert [re.search(r'aria-level="(\d)"', row)[1] for row in rows] == list("1231")
    assert "--from:25.0%;--for:50.0%" in rows[2] and "aria-selected" in rows[2]
    assert "2 passages p7 score 0.250 Bags Seats" in words(fetch(client, f"/runs/{run.pk}/", at=2))
    assert client.get(f"/runs/{run.pk}/steps/2/").url == f"/runs/{run.pk}/?at=2#steps"
    assert client.get(f"/runs/{run.pk}/steps/5/").status_code == 404


def test_review_shows_what_was_retrieved(client):
    ranked = {
        "kind": "retrieval",
        "name": "kb",
        "input": "bags",
        "output": [{"id": "p7", "text": "One bag"}, "No pets"],
    }
    send({"output": "Two bags", "steps": [ranked, {"kind": "retrieval", "name": "web", "output": "A page"}]})
    shown = "Retrieved by kb: 2 passages Query: bags p7 One bag No pets Retrieved by web A page Output Two bags"
    assert shown in words(fetch(client, "/review/"))


def test_lists_and_the_overview_tell_of_a_failed_step(client, command):
    full = {"kind": "tool", "name": "book", "error": "full"}
    send({"output": "Fine", "steps": [full | {"error": None}]})
    assert "failed step" not in words(fetch(client, "/"))
    send({"output": "Twice", "steps": [full, full | {"name": "pay"}]})
    assert "1 run with a failed step" in words(fetch(client, "/"))
    send({"output": "Model", "steps": [full | {"kind": "model"}]})
    send({"output": "Other", "steps": [full]}, program="other")
    href = unescape(re.search(r'href="([^"]*)">2 runs with a failed step', fetch(client, "/"))[1])
    assert re.findall(r"step failed</span> (\w+)", client.get(href).text) == ["Model", "Twice"]
    for listed in (words(fetch(client, "/runs/")).partition("newest first")[2], command("runs").stdout):
        assert sorted(re.findall(r"step failed\)? (\w+)", listed)) == ["Model", "Other", "Twice"]


def test_passages_may_be_wrapped_or_json_text():
    text = '{"documents": [{"page_content": "Bags", "metadata": {"page": 2}}]}'
    assert passages_in(text) == [Passage("Bags", rest={"metadata": {"page": 2}})]
    assert passages_in("Bags") is None


def test_previews_and_sessions_also_of_runs_that_were_stored_before(client, command):
    def turn(minute, meta, **more):
        asked = {"messages": [*HISTORY, {"role": "user", "content": f"Question {minute}"}]}
        started_at = f"2025-03-01T00:0{minute}:00Z"
        return {"input": asked, "output": calling(FIND), "meta": meta, "started_at": started_at} | more

    metas = {3: {"session": 7}, 1: {"session_id": "7"}, 2: {"session": "7"}, 4: {"session": "8"}, 5: {}}
    last, first, middle, alone, _ = send(*(turn(*each) for each in metas.items()))
    for is_migrated in (False, True):
        if is_migrated:
            Run.objects.update(excerpt='[{"role": "system"'), RunSession.objects.all().delete()
            migrate("0015_earlier_sessions_and_previews")
        for listed in (words(fetch(client, "/runs/")), command("runs").stdout):
            assert "Question 4" in listed and listed.count("It is **booked**. Enjoy.") == 5 and "policy" not in listed
        session = re.search(r'id="session">(.*?)</section>', fetch(client, f"/runs/{middle.pk}/"), re.S)[1]
        assert words(session) == "Session 2 of 3 runs 7 1 Question 1 2 Question 2 3 Question 3"
        assert re.findall(r'href="/runs/(\d+)/"', session) == [str(run.pk) for run in (first, middle, last)]
        assert 'id="session"' not in fetch(client, f"/runs/{alone.pk}/")


def test_only_related_fields_get_a_word_diff(client):
    pairs = [
        ({"answer": "Oslo"}, "Bergen", True),
        ({"city": "Oslo", "n": 1}, {"city": "Bergen", "why": "rain"}, True),
        ({"city": "Oslo"}, {"why": "rain"}, False),
        ({"calls": [{"name": "book"}]}, "Booked", False),
        ({"answer": "Oslo"}, calling(), False),
    ]
    runs = send(*({"reference": reference, "output": output} for reference, output, _ in pairs))
    assert ["Word diff" in fetch(client, f"/runs/{run.pk}/") for run in runs] == [shown for *_, shown in pairs]


def test_where_two_runs_part(client):
    seat = {"path": "seats.0", "first": 4, "second": 5, "only": None}
    meal = {"path": "meal", "first": None, "second": True, "only": "second"}
    others = [
        ([("find", {"to": "Oslo"}, "HAT2"), BOOK], None, "They make the same tool calls"),
        ([BOOK], (1, "tool", []), "They part at tool call 1: they call different tools"),
        ([FIND, MISBOOK], (2, "arguments", [seat, meal]), "seats.0 4 5 meal not given true"),
        ([FIND, (*BOOK[:2], "Error: full")], (2, "error", []), "call 2: the same call fails on one side"),
        ([FIND], (2, "ended", []), "call 2: one makes no more calls"),
        ([], (1, "ended", []), "call 1: one makes no calls"),
    ]
    first, *runs = send({"output": calling(FIND, BOOK)}, *({"output": calling(*calls)} for calls, *_ in others))
    for run, (_, parting, said) in zip(runs, others, strict=True):
        found = client.get(f"/api/v1/runs/{first.pk}/beside/{run.pk}").json()
        assert (found["parting"] and tuple(map(found["parting"].get, ("call", "reason", "arguments")))) == parting
        assert said in words(fetch(client, f"/runs/{first.pk}/beside/{run.pk}/"))
    assert client.get(f"/api/v1/runs/{first.pk}/beside/999").status_code == 404


def test_a_tool_can_be_passed_over(client):
    def think(words):
        return "think", {"thought": words}, ""

    outputs = calling(think("a"), FIND, BOOK), calling(think("b"), think("c"), FIND, MISBOOK)
    first, second = send(*({"output": output} for output in outputs))
    path = f"/runs/{first.pk}/beside/{second.pk}"
    assert client.get(f"/api/v1{path}").json()["parting"]["numbers"] == [1, 1]
    found = client.get(f"/api/v1{path}?skip=think").json()
    assert (found["parting"]["call"], found["parting"]["numbers"], len(found["second"]["calls"])) == (2, [3, 4], 4)
    assert client.get(f"/api/v1{path}?skip=think&skip=book").json()["parting"] is None

    html, heads = fetch(client, f"{path}/"), []
    for button in ("Pass over", "Pass over", '<span class="mono clip">think'):
        html = client.get(f"{path}/" + unescape(re.search(f'href="([^"]*)"[^>]*>{button}', html)[1])).text
        marked = re.findall(r'class="call marked">.*?call (\d)', html, re.S)
        heads.append((re.search(r"They [^:,]*", words(html))[0], marked))
    assert heads == [
        ("They part at tool calls 3 and 4", ["3", "4"]),
        ("They make the same tool calls", []),
        ("They part at tool call 1", ["1", "1"]),
    ]


def test_a_call_has_the_number_that_a_check_gives_it(client, workspace):
    workspace.write("evalsite.toml", "[metrics.clean.v1]\nweights.no_tool_errors = 1\npass_at = 1\n")
    workspace.write("a.gauges", "gauge clean { judge via metric clean@v1 }")
    require_sync()
    history = calling(("earlier", {}, "ok"))
    (run,) = send({"input": history, "output": history + calling(FIND, ("book", {}, "Error: full"))[3:]})
    html = fetch(client, f"/runs/{run.pk}/")
    assert "first call 2, to" in words(html) and "Call 2, book" in words(html) and "Step 4 call 2" in words(html)
    above, _, tree = html.partition('id="steps"')
    for shown in (above, tree, fetch(client, f"/runs/{run.pk}/parts/output/", turns="1-99"), fetch(client, "/review/")):
        assert re.findall(r'call-number">call (\d)</\w+><b[^>]*>(\w+)', shown) == [("1", "find"), ("2", "book")]


def test_runs_do_not_part_where_the_check_of_calls_sees_no_difference(client):
    spelt = [('{"a":1,"b":2}', None), ('{"b": 2.0, "a": 1}', {})]
    steps = ([{"name": "book", "kind": "tool", "input": input} for input in inputs] for inputs in spelt)
    first, second = send(*({"output": "", "steps": each} for each in steps))
    assert client.get(f"/api/v1/runs/{first.pk}/beside/{second.pk}").json()["parting"] is None


def test_from_a_flaky_case_and_a_comparison_to_two_runs_side_by_side(client, command, workspace):
    case = {"id": "c", "messages": [*HISTORY, ASKED], "calls": [{"name": "book", "arguments": BOOK[1]}]}
    trials = [(1, calling(FIND, MISBOOK)), (2, calling(FIND, BOOK))]
    rows = [case | {"trial": trial, "old": calling(FIND, BOOK), "new": new} for trial, new in trials]
    workspace.write("trials.json", json.dumps(rows))
    workspace.write("evalsite.toml", DECLARED)
    workspace.write("a.gauges", "gauge calls { judge via metric calls@v1 }")
    fields = "--repeat trial --input messages --reference calls --output old=old --output new=new"
    command("import", "trials.json", "--name", "d", *fields.split())
    old, new = (command.json("eval", name, "--dataset", "d", "--repeats", 2)["id"] for name in ("old", "new"))

    assert 'id="contrast"' not in fetch(client, f"/evaluations/{old}/", case=0)
    opened = fetch(client, f"/evaluations/{new}/", case=0)
    html = client.get(link(opened, "contrast")).text
    assert re.search(r"Repeat 2 .* calls passed .* Repeat 1 .* calls failed .* fails calls: .*seats", words(html))
    assert html.count('class="call marked"') == 2 and "They part at tool call 2" in words(html)

    passing, failing = re.search(r"(\d+)/beside/(\d+)", link(opened, "contrast")).groups()
    for run, repeat, other in [(failing, 1, "passing"), (passing, 2, "failing")]:
        own = fetch(client, f"/runs/{run}/")
        assert f"repeat {repeat} of 2" in words(own) and f"Beside a {other} repeat" in words(own)
        assert link(own, "contrast") == link(opened, "contrast")
    assert re.search("repeat 2 · .* repeat 1 · ", words(fetch(client, f"/runs/{passing}/beside/{failing}/")))

    compared = fetch(client, "/compare/", baseline=old, candidate=new)
    html = client.get(unescape(re.search(r'href="([^"]*/beside/[^"]*)"', compared)[1])).text
    assert re.search(r"Baseline .* repeat 1 .* passed .* Candidate .* failed .* They part at tool call 2", words(html))

    report, dataset = command("export", new, "--format", "html").stdout, fetch(client, "/datasets/d/", case="c")
    for shown in (opened, compared, report, dataset, fetch(client, "/review/")):
        assert "Book <strong>seat</strong> 4" in shown


def test_a_pin_shows_its_conversation(client, command):
    (run,) = send({"input": {"messages": [*HISTORY, ASKED]}, "output": [BOOKED]})
    command("pin", run.pk, "--as", "one")
    for listed in (words(fetch(client, reverse("pins"))), command("pins").stdout):
        assert "Book **seat** 4" in listed and "policy" not in listed
    assert "It is <strong>booked</strong>" in fetch(client, f"/runs/{run.pk}/pin/edit/")
