import pytest

from gauges.core.config import ProgramConfig
from runs.programs.prompt_slips import prompt_slips

PATHS = ["input.ticket", "input.title", "reference.priority"]
NO_INPUT = "The prompt uses no input, so every case sends the model the same text."


def slips(prompt, paths=PATHS, **more):
    return prompt_slips(ProgramConfig(prompt=prompt, model="mock/small", **more), paths)


@pytest.mark.parametrize(
    "written",
    [
        *("{ticket}", "{ ticket }", "{Ticket}", "{input.ticket}", "{ticket!r}", "${ticket}", "#{ticket}", "$ticket"),
        *("%(ticket)s", "{{ input.ticket }", "{ input.ticket }}", "{ {input.ticket} }", "{{ .ticket }}"),
        *("{{$ticket}}", "[[ticket]]", "<<ticket>>", "｛｛ input.ticket ｝｝", "{{ input.ticket"),
    ],
)
def test_a_near_miss_is_quoted_beside_what_to_write(written):
    said = f'"{written}" in the prompt is no placeholder, and is sent as it stands. Write {{{{ input.ticket }}}}.'
    assert slips(f"Title: {{{{ input.title }}}}\nClassify {written} now.") == [said]
    assert slips(f"Classify: {written}") == [said, NO_INPUT]


@pytest.mark.parametrize(
    "text",
    [
        *('Reply as {"priority": "high"}.', '{{"a": 1}}', "One of {high, low}.", "It costs $5, or $USD.", "Or {}."),
        *(r"Put it in \boxed{answer}, as \frac{a}{b} or x^{n}.", "<ticket>{{ input.title }}</ticket>", "See [[wiki]]."),
        *('{"ticket": {{ input.title }}}', "{ticket: string}", "function f() {\n  return\n}"),
    ],
)
def test_ordinary_text_gets_no_warning(text):
    assert slips(f"{{{{ input.ticket }}}} {text}") == []


def test_a_name_that_no_input_has_is_answered_with_those_that_exist():
    assert slips("Classify {body}")[0].endswith("but it has {{ input.ticket }}, {{ input.title }}.")
    assert slips("Classify {body}", paths=[])[0].endswith("write {{ input.body }}.")
    assert slips("Classify {input}")[0].endswith("Write {{ input }} for the whole input.")


def test_a_prompt_without_any_input_is_warned_of_unless_the_system_message_has_one():
    assert slips("Classify the ticket.") == [f"{NO_INPUT} Name a field, as in {{{{ input.ticket }}}}."]
    assert slips("Classify it.", system="The ticket: {{ input.ticket }}") == []
    assert '"{title}"' in slips("{{ input.ticket }}", system="About {title}")[0]
    assert prompt_slips(ProgramConfig(recorded="meta.old"), PATHS) == []


def test_tags_of_other_template_languages_and_a_field_glued_to_a_word_are_found():
    assert "no loops or conditions" in slips("{% if input.title %}{{ input.title }}{% endif %}")[0]
    assert '"{ticket}"' in slips("{{ input.title }} 工单{ticket}")[0]
