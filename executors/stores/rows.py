"""A record in the form in which every store keeps it."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from executors.records import Record
from executors.stores.corrections import earlier_records
from executors.vectors import Vectors
from planner.fields import ADDED_FIELDS, LIST_NAMES, PUBLIC, RECORD_FIELDS
from planner.text.analysis import ANALYSER_VERSION, analyse
from planner.times import from_milliseconds, to_milliseconds
from planner.visibility import Viewer

NO_TIME = -(1 << 62)  # a callback may not know a record's time, which then counts as the oldest

_FIELD_NAMES = tuple(field.name for field in RECORD_FIELDS)
_FIRST_NAMES = tuple(name for name in _FIELD_NAMES if name not in ADDED_FIELDS)
_field_values, _first_values = attrgetter(*_FIELD_NAMES), attrgetter(*_FIRST_NAMES)
_added_values, _UNSET = attrgetter(*ADDED_FIELDS), (None,) * len(ADDED_FIELDS)


class Row(NamedTuple):
    """Its annotations also define SQLite's columns and MongoDB's optional fields."""

    id: str
    position: int  # orders records of equal time; a replaced record keeps its own
    revision: int  # new with every write of the record
    time: int  # milliseconds since 1970, UTC
    text: str
    actor: str | None
    thread: str | None
    title: str | None
    kind: str
    key: str | None
    source: str | None
    key_scope: str | None
    visibility: str | None  # None if it is public
    keywords: str | None  # a JSON list, which is never empty
    replaces: str | None  # the same
    audience: str | None  # the same
    expires: int | None  # like `time`
    owner: str | None
    metadata: str  # JSON
    corrections: str | None  # what it said before: see `executors.stores.corrections`
    analyser: int  # the ANALYSER_VERSION that computed terms, traits and title_key
    terms: str  # of the title, the text and the keywords, separated by spaces
    traits: int
    title_key: str | None
    passages: int  # how many vectors follow
    vectors: bytes  # little-endian float32, each of unit length

    @classmethod
    def of(cls, record: Record, revision: int, vectors: Vectors | None) -> "Row":
        stored: dict[str, Any] = {
            "position": revision,
            "revision": revision,
            "time": to_milliseconds(record.time),
            "expires": record.expires and to_milliseconds(record.expires),
            "visibility": None if record.visibility == PUBLIC else record.visibility,
            "corrections": None,
            "metadata": json.dumps(record.metadata, separators=(",", ":")),
            "passages": 0 if vectors is None else len(vectors),
            "vectors": b"" if vectors is None else vectors.astype("<f4").tobytes(),
        }
        given = dict(zip(_FIELD_NAMES, _field_values(record), strict=True))
        for name in LIST_NAMES:
            given[name] = packed_list(given[name])
        return cls(**given | stored | analysis_fields(record.text, record.title, record.keywords))

    def up_to_date(self) -> "Row":
        """This row, analysed afresh if another release wrote it."""
        if self.analyser == ANALYSER_VERSION:
            return self
        return self._replace(**analysis_fields(self.text, self.title, self.listed("keywords")))

    def listed(self, name: str) -> tuple[str, ...]:
        """The items of a field that holds a list."""
        return tuple(json.loads(packed)) if (packed := getattr(self, name)) else ()

    def is_seen_by(self, viewer: Viewer | None) -> bool:
        return viewer is None or viewer.sees(self.visibility, self.listed("audience"), self.owner)

    def scoped_key(self) -> str | None:
        """Equal for the records that supersede each other. No name holds a NUL."""
        return f"{self.key}\0{self.key_scope}" if self.key and self.key_scope else self.key

    def matrix(self) -> Vectors | None:
        if not self.vectors:
            return None
        return np.frombuffer(self.vectors, "<f4").reshape(self.passages, -1)

    def fields(self) -> dict[str, Any]:
        """The record's fields as users see them. The caller may keep and change them."""
        fields = dict(zip(_FIRST_NAMES, _first_values(self)))  # noqa: B905 (strict is slower)
        if _added_values(self) != _UNSET:
            for name in ADDED_FIELDS:
                fields[name] = self.listed(name) if name in LIST_NAMES else getattr(self, name)
            fields["visibility"] = self.visibility or PUBLIC
            if self.expires is not None:
                fields["expires"] = from_milliseconds(self.expires)
        fields["time"] = from_milliseconds(self.time)
        fields["metadata"] = {} if self.metadata == "{}" else json.loads(self.metadata)
        return fields

    def record(self) -> Record:
        return Record(**self.fields())

    def uncorrected(self) -> Record:
        """The record as it was before its first correction."""
        earlier = earlier_records(record := self.record(), self.corrections)
        return earlier[0][0] if earlier else record


def packed_list(items: Sequence[str] | None) -> str | None:
    return json.dumps(items, separators=(",", ":")) if items else None


def analysis_fields(text: str, title: str | None, keywords: Sequence[str] | None) -> dict[str, Any]:
    """Keywords add to the terms only. Traits describe what the text itself says."""
    analysis = analyse(text, title)
    terms = (*analysis.terms, *analyse("\n".join(keywords)).terms) if keywords else analysis.terms
    return {
        "analyser": ANALYSER_VERSION,
        "terms": " ".join(terms),
        "traits": analysis.traits,
        "title_key": analysis.title_key,
    }
