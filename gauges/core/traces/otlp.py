"""Spans, from the body of an OTLP/HTTP request."""

import base64
import gzip
import io
import math
import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, loads, storable

PROTOBUF = "application/x-protobuf"
JSON_TYPE = "application/json"
MOST_BYTES = 64 * 2**20
EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Span:
    """Ids are lower-case hex, and times are nanoseconds since 1970. `error` is None unless the span failed."""

    trace_id: str
    span_id: str
    parent_id: str | None = None
    name: str = ""
    start_ns: int = 0
    end_ns: int = 0
    error: str | None = None
    attributes: dict[str, JSON] = field(default_factory=dict)
    resource: dict[str, JSON] = field(default_factory=dict)

    @property
    def started_at(self) -> str | None:
        return (EPOCH + timedelta(microseconds=self.start_ns // 1000)).isoformat() if self.start_ns else None

    @property
    def latency_ms(self) -> float | None:
        return (self.end_ns - self.start_ns) / 1e6 if 0 < self.start_ns <= self.end_ns else None

    def to_json(self) -> dict[str, JSON]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: dict[str, JSON]) -> Self:
        return cls(**stored)


def decode(body: bytes, content_type: str, content_encoding: str) -> list[Span]:
    request = _parse(_unpack(body, content_encoding), _media_type(content_type))
    spans = []
    for source in request.resource_spans:
        resource = _attributes(source.resource.attributes)
        spans += [_span(span, resource) for scope in source.scope_spans for span in scope.spans]
    return spans


def success(content_type: str, warning: str = "") -> tuple[bytes, str]:
    """The body and content type of the answer: an ExportTraceServiceResponse, encoded as the request was."""
    from google.protobuf import json_format
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    answer = ExportTraceServiceResponse()
    if warning:
        answer.partial_success.error_message = warning
    if _media_type(content_type) == JSON_TYPE:
        return json_format.MessageToJson(answer, indent=None).encode(), JSON_TYPE
    return answer.SerializeToString(), PROTOBUF


def error_status(message: str) -> bytes:
    """The body of an error, for a request that came as protobuf."""
    from google.rpc.status_pb2 import Status

    return Status(message=storable(message)).SerializeToString()


def _media_type(content_type: str) -> str:
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type not in (PROTOBUF, JSON_TYPE):
        raise Refused(f"Traces come as {PROTOBUF} or {JSON_TYPE}, not {content_type!r:.80}.", field="Content-Type")
    return media_type


def _unpack(body: bytes, content_encoding: str) -> bytes:
    encoding = content_encoding.strip().lower()
    if encoding == "gzip":
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MOST_BYTES + 1)
        except (OSError, EOFError, zlib.error) as fault:
            raise Refused(f"The body is not valid gzip: {fault}") from None
    elif encoding not in ("", "identity"):
        raise Refused(f"Traces come plain or as gzip, not as {encoding!r:.80}.", field="Content-Encoding")
    if len(body) > MOST_BYTES:
        raise Refused(f"The body unpacks to more than {MOST_BYTES >> 20} MiB. Export smaller batches.")
    return body


def _parse(body: bytes, media_type: str) -> Any:
    from google.protobuf import json_format, message
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        if media_type == PROTOBUF:
            return ExportTraceServiceRequest.FromString(body)
        document = loads(body.decode("utf-8-sig"))
        if not isinstance(document, dict) or (document and not document.keys() & {"resourceSpans", "resource_spans"}):
            raise ValueError('it must be an object with "resourceSpans"')
        return json_format.ParseDict(document, ExportTraceServiceRequest(), ignore_unknown_fields=True)
    except (ValueError, message.DecodeError, json_format.ParseError) as fault:
        raise Refused(f"The body is not an OTLP trace request: {fault!s:.300}") from None


def _span(span: Any, resource: dict[str, JSON]) -> Span:
    return Span(
        trace_id=_id(span.trace_id, 16, "traceId"),
        span_id=_id(span.span_id, 8, "spanId"),
        parent_id=_id(span.parent_span_id, 8, "parentSpanId", optional=True) or None,
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        error=_error(span) if span.status.code == span.status.STATUS_CODE_ERROR else None,
        attributes=_attributes(span.attributes),
        resource=resource,
    )


def _id(raw: bytes, size: int, name: str, *, optional: bool = False) -> str:
    # OTLP's JSON writes ids in hex, which protobuf's reader takes for base64. Encoding again gives the hex back.
    text = base64.b64encode(raw).decode().lower() if len(raw) == size * 3 // 2 else raw.hex()
    is_set = bool(text.strip("0"))
    if not is_set and optional:
        return ""
    if not is_set or not re.fullmatch(f"[0-9a-f]{{{2 * size}}}", text):
        raise Refused(f"A span's {name} must be {size} bytes ({2 * size} hex digits in JSON), not all 0.", field=name)
    return text


def _error(span: Any) -> str:
    raised = next((_attributes(event.attributes) for event in span.events if event.name == "exception"), {})
    described = ": ".join(str(raised[key]) for key in ("exception.type", "exception.message") if key in raised)
    return span.status.message or described or f'The span "{span.name}" failed.'


def _attributes(pairs: Any) -> dict[str, JSON]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: Any) -> JSON:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case "double_value" if not math.isfinite(value.double_value):
            return str(value.double_value)
        case kind:
            return getattr(value, kind)
