"""A message's image, sound or file in a few words, without its bytes."""

import re

from gauges.core.jsontext import JSON
from runs.evidence.excerpts import excerpt

LENGTH = 120
KINDS = {"image", "audio", "video", "document", "file", "blob", "uri"}
NAMES = ("filename", "title", "file_id")
FORMATS = ("media_type", "mime_type", "mediaType", "format")
SOURCES = ("url", "uri", "image_url", "file_url", "file_data", "image")
ADDRESS = re.compile(r"data:([^;,]*)|(\w+://.*)")


def attachment_line(part: JSON) -> str:
    """A part of an unknown type gives its start."""
    kind = str(part.get("type")).removeprefix("input_").removesuffix("_url") if isinstance(part, dict) else ""
    if kind not in KINDS:
        return excerpt(part, LENGTH)
    holders = [part, *(inner for inner in part.values() if isinstance(inner, dict))]
    texts = {key: text for holder in holders for key, text in holder.items() if isinstance(text, str)}
    sources = filter(None, (ADDRESS.match(texts.get(key, "")) for key in SOURCES))
    said = [texts.get("modality", kind), *map(texts.get, NAMES + FORMATS), *(each[1] or each[2] for each in sources)]
    return excerpt(" · ".join(dict.fromkeys(filter(None, said))), LENGTH)
