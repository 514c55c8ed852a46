"""A record in the form in which every store keeps it."""

import json
from typing import Any, NamedTuple

import numpy as np

from executors.found import Entry, spaced
from executors.records import Record
from executors.vectors import Vectors
from planner.text.analysis import ANALYSER_VERSION, analyse
from planner.times import from_milliseconds, to_milliseconds


class Row(NamedTuple):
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
    analyser: int  # the ANALYSER_VERSION behind the next three
    terms: str  # separated by spaces
    traits: int
    title_key: str | None
    passages: int  # how many vectors follow
    vectors: bytes  # little-endian float32, each of unit length

    @classmethod
    def of(cls, record: Record, revision: int, vectors: Vectors | None) -> "Row":
        return cls(
            record.id,
            revision,
            revision,
            to_milliseconds(record.time),
            record.text,
            record.actor,
            record.thread,
            record.title,
            record.kind,
            record.key,
            record.source,
            json.dumps(record.metadata, separators=(",", ":")),
            *_analysis_fields(record.text, record.title),
            0 if vectors is None else len(vectors),
            b"" if vectors is None else vectors.astype("<f4").tobytes(),
        )

    def up_to_date(self) -> "Row":
        """This row, analysed afresh if another release wrote it."""
        if self.analyser == ANALYSER_VERSION:
            return self
        analyser, terms, traits, title_key = _analysis_fields(self.text, self.title)
        return self._replace(analyser=analyser, terms=terms, traits=traits, title_key=title_key)

    def matrix(self) -> Vectors | None:
        if not self.vectors:
            return None
        return np.frombuffer(self.vectors, "<f4").reshape(self.passages, -1)

    def fields(self) -> dict[str, Any]:
        """The record's fields as users see them. The caller may keep and change them."""
        return {
            "id": self.id,
            "text": self.text,
            "time": from_milliseconds(self.time),
            "actor": self.actor,
            "thread": self.thread,
            "title": self.title,
            "kind": self.kind,
            "key": self.key,
            "source": self.source,
            "metadata": {} if self.metadata == "{}" else json.loads(self.metadata),
        }

    def record(self) -> Record:
        return Record(**self.fields())

    def entry(self, vectors: Vectors | None) -> Entry:
        return Entry(  # by position, since a search makes hundreds
            self.id,
            self.text,
            self.time / 1000,
            self.actor,
            self.thread,
            self.title,
            self.kind,
            self.key,
            self.source,
            self.metadata,
            spaced(self.terms),
            self.traits,
            self.title_key,
            vectors,
            self.position,
        )


def _analysis_fields(text: str, title: str | None) -> tuple[int, str, int, str | None]:
    analysis = analyse(text, title)
    return ANALYSER_VERSION, " ".join(analysis.terms), analysis.traits, analysis.title_key
