"""A record in the form in which every store keeps it."""

import json
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from executors.records import Record
from executors.vectors import Vectors
from planner.fields import RECORD_FIELDS
from planner.text.analysis import ANALYSER_VERSION, analyse
from planner.times import from_milliseconds, to_milliseconds

_FIELD_NAMES = tuple(field.name for field in RECORD_FIELDS)
_field_values = attrgetter(*_FIELD_NAMES)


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
    metadata: str  # JSON
    analyser: int  # the ANALYSER_VERSION that computed terms, traits and title_key
    terms: str  # separated by spaces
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
            "metadata": json.dumps(record.metadata, separators=(",", ":")),
            "passages": 0 if vectors is None else len(vectors),
            "vectors": b"" if vectors is None else vectors.astype("<f4").tobytes(),
        }
        given = dict(zip(_FIELD_NAMES, _field_values(record), strict=True))
        return cls(**given | stored | _analysis_fields(record.text, record.title))

    def up_to_date(self) -> "Row":
        """This row, analysed afresh if another release wrote it."""
        if self.analyser == ANALYSER_VERSION:
            return self
        return self._replace(**_analysis_fields(self.text, self.title))

    def matrix(self) -> Vectors | None:
        if not self.vectors:
            return None
        return np.frombuffer(self.vectors, "<f4").reshape(self.passages, -1)

    def fields(self) -> dict[str, Any]:
        """The record's fields as users see them. The caller may keep and change them."""
        fields = dict(zip(_FIELD_NAMES, _field_values(self)))  # noqa: B905 (strict is slower)
        fields["time"] = from_milliseconds(self.time)
        fields["metadata"] = {} if self.metadata == "{}" else json.loads(self.metadata)
        return fields

    def record(self) -> Record:
        return Record(**self.fields())


def _analysis_fields(text: str, title: str | None) -> dict[str, Any]:
    analysis = analyse(text, title)
    return {
        "analyser": ANALYSER_VERSION,
        "terms": " ".join(analysis.terms),
        "traits": analysis.traits,
        "title_key": analysis.title_key,
    }
