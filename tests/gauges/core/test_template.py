from gauges.core.template import fill, placeholders


def test_placeholders_are_listed_once_and_json_examples_are_not():
    assert placeholders('{{a}} {{ input.first name }} {{ a }} {{"ok": true}} {b}') == ("a", "input.first name")


def test_values_are_substituted_once_and_without_escaping():
    values = {"a": r"{{ b }} <&> \1", "b": {"x": ["é", None]}}
    assert fill("{{ a }}|{{b}}", values.get) == r'{{ b }} <&> \1|{"x": ["é", null]}'
