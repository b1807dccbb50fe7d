import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gauges.core import jsontext
from gauges.core.errors import Refused
from gauges.core.traces.otlp import Span, decode, success

JSON, PROTOBUF = "application/json", "application/x-protobuf"
TRACE, SPAN = "5B8EFFF798038103D269B633813FC60C", "00e19b7ec3c1b174"


def request(**changes):
    span = {"traceId": TRACE, "spanId": SPAN, "name": "answer", "kind": 2, "unknownField": 1} | changes
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "bot"}}]}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}).encode()


def test_json_has_hex_ids_and_every_kind_of_value_is_stored_as_strict_json():
    values = {
        "count": {"intValue": "107505301260286111"},
        "nan": {"doubleValue": "NaN"},
        "list": {"arrayValue": {"values": [{"boolValue": True}, {"doubleValue": 0.5}, {}]}},
        "object": {"kvlistValue": {"values": [{"key": "raw", "value": {"bytesValue": "AAE="}}]}},
    }
    body = request(
        parentSpanId="EEE19B7EC3C1B173",
        startTimeUnixNano="1544712660000000001",
        endTimeUnixNano=1544712661000000000,
        attributes=[{"key": key, "value": value} for key, value in values.items()],
    )
    (span,) = decode(gzip.compress(body), "Application/JSON; charset=utf-8", "gzip")
    assert span == Span(
        trace_id=TRACE.lower(),
        span_id=SPAN,
        parent_id="eee19b7ec3c1b173",
        name="answer",
        start_ns=1544712660000000001,
        end_ns=1544712661000000000,
        attributes={"count": 107505301260286111, "nan": "nan", "list": [True, 0.5, None], "object": {"raw": "AAE="}},
        resource={"service.name": "bot"},
    )
    assert Span.from_json(jsontext.loads(jsontext.dumps(span.to_json()))) == span


@pytest.mark.parametrize("parent", ["", "0" * 16, None])
def test_an_empty_parent_is_none(parent):
    assert decode(request(parentSpanId=parent), JSON, "")[0].parent_id is None


def test_a_failure_without_a_message_is_described_by_its_exception():
    event = {"name": "exception", "attributes": [{"key": "exception.type", "value": {"stringValue": "KeyError"}}]}
    assert decode(request(status={"code": 2}, events=[event]), JSON, "")[0].error == "KeyError"
    assert decode(request(status={"code": 1}, events=[event]), JSON, "")[0].error is None


@pytest.mark.parametrize(
    ("body", "content_type", "encoding", "cause"),
    [
        (b"{}", "text/plain", "", "text/plain"),
        (b"{}", JSON, "br", "'br'"),
        (b"{}", JSON, "gzip", "gzip"),
        (gzip.compress(b"{}", mtime=0)[:-5], JSON, "gzip", "gzip"),
        (b"[]", JSON, "", "resourceSpans"),
        (b'{"resourceLogs": []}', JSON, "", "resourceSpans"),
        (b"\xff", JSON, "", "not an OTLP"),
        (request(), PROTOBUF, "", "not an OTLP"),
        (request(traceId="abcd"), JSON, "", "traceId"),
        (request(spanId="z" * 16), JSON, "", "spanId"),
        (request(spanId="0" * 16), JSON, "", "spanId"),
    ],
)
def test_nonsense_is_refused_with_its_cause(body, content_type, encoding, cause):
    with pytest.raises(Refused, match=cause):
        decode(body, content_type, encoding)


def test_a_body_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(Refused, match="64 MiB"):
        decode(gzip.compress(bytes(2**20)) * 5000, PROTOBUF, "gzip")


KEYS = st.sampled_from(["traceId", "parentSpanId", "name", "status", "attributes", "startTimeUnixNano", "key", "value"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(KEYS, st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=4))
def test_any_value_in_a_span_gives_a_span_or_a_refusal(key, value):
    try:
        assert len(decode(request(**{key: value}), JSON, "")) == 1
    except Refused as refusal:
        assert "OTLP" in str(refusal) or refusal.field == key


def test_success_is_encoded_as_the_request_was():
    assert (success(f"{JSON}; charset=utf-8"), success(PROTOBUF)) == ((b"{}", JSON), (b"", PROTOBUF))
