"""An event in Avro's single-object encoding, which needs no schema registry."""

import io
import json
from base64 import b64decode
from functools import cache
from importlib.resources import files
from typing import Any

from fastavro import parse_schema, schemaless_writer
from fastavro.schema import fingerprint, to_parsing_canonical_form

from retrieval.service.events.outbox import EventType, OptionEvent

_MARKER = b"\xc3\x01"


def encode(event: OptionEvent) -> bytes:
    schema, header = _schema_and_header(event.type)
    record = {
        "option_id": event.option_id,
        "tenant_id": event.tenant,
        "timestamp": event.timestamp,
        "payload": b64decode(event.payload),
    }
    schemaless_writer(body := io.BytesIO(), schema, record, strict=True)
    return header + body.getvalue()


@cache
def _schema_and_header(type: EventType) -> tuple[Any, bytes]:
    schema = json.loads((files(__package__) / f"Option{type.title()}.avsc").read_bytes())
    digest = fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
    return parse_schema(schema), _MARKER + bytes.fromhex(digest)
