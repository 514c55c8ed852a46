"""A document for each of a record's later vectors: a search index takes one vector a document.

Each repeats the record's labels and tags, so that search nodes can filter before they rank. To keep
its size bounded, a long value becomes its digest, and tags past a budget are left out. A filter on
passages may therefore match too much, never too little. This is part of the stored format.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import filterfalse

from executors.drivers.steps import Steps
from executors.stores.mongo.documents import LABEL_FIELDS, document_id
from executors.stores.mongo.driver import Document
from executors.stores.mongo.reader import ONLY_IDS, RecordReader
from executors.stores.mongo.schema import PASSAGES
from executors.stores.mongo.tags import is_access_tag

_LONGEST_BYTES = 100
_TAGS_BYTES = 1024
_ACCESS_BYTES = 512
_BYTES_BESIDE_TAG = 8
# No name holds a NUL, and no tag starts with one.
_DIGEST = "\0"
_MORE_TAGS = "\0more"
_MORE_ACCESS = "\0more access"


def passage_documents(record: Document, sequence: int) -> list[Document]:
    if not (vectors := record.get("later_vectors")):
        return []
    tenant, shared = record["tenant"], passage_labels(record) | {"time": record["time"]}
    passages = [
        {"_id": _passage_id(tenant, shared["id"], left), "vector": vector, **shared}
        for left, vector in zip(reversed(range(len(vectors))), vectors, strict=True)
    ]
    # Only the last is marked: a search index that has it has all the others.
    passages[-1] |= {"sequence": sequence, "id": record["id"]}
    return passages


def passage_labels(record: Document) -> Document:
    """The record's `LABEL_FIELDS`, as its passages hold them. The shard key is kept whole."""
    names = (name for name in LABEL_FIELDS if name in record and name != "tags")
    labels: Document = {name: _short(record[name]) for name in names} | {"tenant": record["tenant"]}
    return labels | ({"tags": _fewer_tags(record["tags"])} if "tags" in record else {})


def with_digests(values: Sequence[str]) -> list[str]:
    """Every form in which a passage may hold these values. Format 1 held them all whole."""
    return list(dict.fromkeys([*values, *map(_short, values)]))


def on_passages(pushed: Document) -> Document:
    """A filter for search nodes on records, changed to match all the passages of those records."""
    ((name, test),) = pushed.items()
    if name in ("$and", "$or"):
        return {name: [on_passages(part) for part in test]}
    if name not in LABEL_FIELDS or name == "tenant":
        return pushed
    ((operator, values),) = test.items()
    if (name, operator) == ("tags", "$in"):
        values = [*values, _MORE_ACCESS if is_access_tag(values[0]) else _MORE_TAGS]
    return {name: {operator: with_digests(values)}}


def record_ids(reader: RecordReader, passage_ids: Iterable[str]) -> Steps[list[str]]:
    """The records that passages with these values of `id` belong to."""
    ids = set(passage_ids)
    if digests := {id for id in ids if id.startswith(_DIGEST)}:
        last = [_passage_id(reader.tenant, digest, 0) for digest in digests]
        query = {"tenant": reader.tenant, "_id": {"$in": last}}
        found = yield from reader.aggregate([{"$match": query}, ONLY_IDS], PASSAGES)
        ids.update(each["id"] for each in found)
    return list(ids - digests)


def _passage_id(tenant: str, short_id: str, passages_left: int) -> str:
    return document_id(_short(tenant), short_id, passages_left)


def _short(value: str) -> str:
    if len(encoded := value.encode()) <= _LONGEST_BYTES:
        return value
    return _DIGEST + blake2b(encoded, digest_size=16).hexdigest()


def _fewer_tags(tags: Sequence[str]) -> list[str]:
    """Access has its own budget, so that much metadata lets no passage past a viewer's filter."""
    access = _within(filter(is_access_tag, tags), _ACCESS_BYTES, _MORE_ACCESS)
    return access + _within(filterfalse(is_access_tag, tags), _TAGS_BYTES, _MORE_TAGS)


def _within(tags: Iterable[str], budget: int, mark_of_more: str) -> list[str]:
    kept: list[str] = []
    size = 0
    for tag in map(_short, tags):
        if (size := size + len(tag.encode()) + _BYTES_BESIDE_TAG) > budget:
            return [*kept, mark_of_more]
        kept.append(tag)
    return kept
