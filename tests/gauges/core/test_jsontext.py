import json

import pytest

from gauges.core.jsontext import dumps


@pytest.mark.parametrize("value", ["é\0\ud800", None, 1e-7, {"b": [1, 2.0, True, (None,)], "a": {1: "😀"}}])
def test_dumps_writes_what_the_standard_library_does(value):
    assert dumps(value) == json.dumps(value, separators=(",", ":"))


@pytest.mark.parametrize(("value", "error"), [([float("nan")], ValueError), ({"a": {1}}, TypeError)])
def test_dumps_refuses_what_is_not_json(value, error):
    with pytest.raises(error):
        dumps(value)
