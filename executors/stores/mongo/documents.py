"""Converts a row to the MongoDB documents that hold it, and back."""

import json
from collections import Counter

import bson
from bson import Binary, DatetimeMS, Decimal128
from bson.binary import VECTOR_SUBTYPE

from executors.stores.mongo.driver import Document
from executors.stores.mongo.tags import access_tags, tags_of
from executors.stores.rows import Row, packed_list
from planner.errors import InputError
from planner.fields import LABELS, LIST_NAMES

# Left out when empty, not stored as null: search indexes tell the two apart, and filters do not.
OPTIONAL_FIELDS = (
    *(name for name, type in Row.__annotations__.items() if isinstance(None, type)),
    *("tags", "vector", "later_vectors"),
)
# The fields that search indexes filter on. A record's passages have them too.
LABEL_FIELDS = ("tenant", "id", *(label.name for label in LABELS if label.indexed), "tags")
# A projection without the fields that only queries use.
ROW_FIELDS = {"_id": 0, "vocabulary": 0, "counts": 0, "tags": 0}

FLOAT32_HEADER = b"\x27\x00"

_MOST_BYTES = 16 * 1024 * 1024 - 64 * 1024  # leaves room for the command around a document
_SURELY_FITS = 200_000  # a document with a smaller `size` fits, whatever BSON adds


def document_id(*names: object) -> str:
    """An `_id` that is unique across shards. MongoDB enforces uniqueness only within one."""
    return json.dumps(names, ensure_ascii=False, separators=(",", ":"))


def binary_vector(packed: bytes) -> Binary:
    return Binary(FLOAT32_HEADER + packed, VECTOR_SUBTYPE)


def record_document(tenant: str, row: Row) -> Document:
    """The record's document, without `_id` and `sequence`, which the write adds."""
    counts = Counter(row.terms.split())
    width = len(row.vectors) // (row.passages or 1)
    vectors = [binary_vector(row.vectors[n * width : (n + 1) * width]) for n in range(row.passages)]
    fields = row._asdict() | {
        "tenant": tenant,
        "revision": _stored_revision(row),
        "time": DatetimeMS(row.time),
        "expires": None if row.expires is None else DatetimeMS(row.expires),
        "vector": vectors[0] if vectors else None,
        "later_vectors": vectors[1:] or None,
        "vectors": None,
        "vocabulary": list(counts),
        "counts": list(counts.values()),
        "length": counts.total(),
        "size": len(row.text) + len(row.terms) + len(row.metadata) + len(row.vectors),
        "tags": [*access_tags(row), *tags_of(json.loads(row.metadata))] or None,
        **{name: list(row.listed(name)) or None for name in LIST_NAMES},
    }
    document: Document = {name: value for name, value in fields.items() if value is not None}
    document["size"] += sum(
        len(each or "") for each in (row.keywords, row.replaces, row.audience, row.corrections)
    )
    if document["size"] > _SURELY_FITS and (size := len(bson.encode(document))) > _MOST_BYTES:
        raise InputError(
            f"record {row.id!r} takes {size:,} bytes with its terms and vectors, and a MongoDB "
            f"document holds {_MOST_BYTES:,}: split it into several records"
        )
    return document


def _stored_revision(row: Row) -> int | Decimal128:
    """A client of format 1 that still has the store open would ignore visibility and expiry.

    It cannot read a decimal, so it fails on such a record. To the server the two types are equal.
    """
    is_plain = row.visibility is None and row.expires is None
    return row.revision if is_plain else Decimal128(str(row.revision))


def revision_of(document: Document) -> int:
    revision = document["revision"]
    return int(revision.to_decimal() if isinstance(revision, Decimal128) else revision)


def packed_vectors(document: Document) -> bytes:
    vectors = [document.get("vector", b""), *document.get("later_vectors", ())]
    return b"".join(vector[len(FLOAT32_HEADER) :] for vector in vectors)


def without_vectors(document: Document) -> Document:
    kept = {name: document[name] for name in document.keys() - {"vector", "later_vectors"}}
    return kept | {"passages": 0}


def row_of(document: Document) -> Row:
    # BSON has types of its own for dates and for 64-bit integers.
    numbers = {name: int(document[name]) for name in ("time", "position")}
    fields = document | numbers
    fields["revision"] = revision_of(document)
    fields["vectors"] = packed_vectors(document)
    if "expires" in document:
        fields["expires"] = int(document["expires"])
    for name in LIST_NAMES:
        if name in document:
            fields[name] = packed_list(document[name])
    return Row._make(map(fields.get, Row._fields))
