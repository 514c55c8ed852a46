"""The first half of an import: reads and checks every record, before any store is opened."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

import xxhash

from planner.errors import InputError
from retrieval.files.batches import Progress, batched
from retrieval.files.choices import DateOrder, Format
from retrieval.files.columns import Columns
from retrieval.files.dates import Dates
from retrieval.files.entries import Entry, located
from retrieval.files.json_document import read_document
from retrieval.files.jsonlines import numbered_objects
from retrieval.files.markdown import id_prefix, read_sections
from retrieval.files.objects import Objects
from retrieval.files.sources import Source
from retrieval.files.tables import read_table
from retrieval.writing.drafts import Draft, draft
from retrieval.writing.spool import Spool

_SEPARATORS = {Format.CSV: ",", Format.TSV: "\t"}


class Checked(NamedTuple):
    number: int  # among all that were read
    draft: Draft
    dated: bool  # if not, its time is that of the import


class Reading:
    """The records of the files read so far. They wait in temporary files, which `files` closes."""

    def __init__(
        self, files: ExitStack, columns: Columns, order: DateOrder | None, now: datetime, tz: tzinfo
    ) -> None:
        self._columns, self._order, self._now, self._tz = columns, order, now, tz
        self._records = Spool[Checked](files)
        self._last_with: dict[str, int] = {}
        self.dimensions: int | None = None  # of the ready vectors
        self._skipped: Counter[str] = Counter()
        self.documents: list[str] = []  # the id prefix of each file that was split into sections

    def __len__(self) -> int:
        return len(self._last_with)

    def __contains__(self, id: str) -> bool:
        return id in self._last_with

    def batches(self) -> Iterator[list[Checked]]:
        """Of records with one id, only the last."""
        for batch in self._records.batches():
            if kept := [x for x in batch if self._last_with[x.draft.record.id] == x.number]:
                yield kept

    def notes(self) -> list[str]:
        """What happened that the user may not expect."""
        replaced = {"rows replaced by a later one with their id": len(self._records) - len(self)}
        notes = [f"{what}: {n}" for what, n in {**self._skipped, **replaced}.items() if n]
        if kept := list(self._columns.kept):
            notes.append(f"kept as metadata: {', '.join(kept[:20])}" + ", ..." * (len(kept) > 20))
        return notes

    def read(self, source: Source, progress: Progress) -> None:
        dates = Dates(self._order, spreadsheet=source.format in _SEPARATORS)
        with ExitStack() as files:
            entries = Spool[Entry](files)  # since the last date may be what settles the first
            for batch in batched(self._entries(source), lambda x: len(repr(x.fields))):
                for entry in batch:
                    with located(entry.place):
                        dates.notice(entry.fields.get("time"), entry.place)
                entries.append(batch)
                progress(f"reading {source.name}", 0, 0)
            seen: Counter[bytes] = Counter()
            start = len(self._records)
            for batch in entries.batches():
                numbered = enumerate(batch, len(self._records))
                self._records.append([self._checked(*each, dates, seen) for each in numbered])
                progress(f"checking {source.name}", len(self._records) - start, len(entries))

    def _entries(self, source: Source) -> Iterator[Entry]:
        lines, name = source.lines, source.name
        objects = Objects(name, self._columns, self._skipped)
        if source.format is Format.JSONL:
            for line, value in numbered_objects(lines, name):
                yield from objects.entries(value, line, native=True)
        elif source.format is Format.JSON:
            yield from objects.entries(read_document(lines, name), 1)
        elif source.format is Format.MARKDOWN:
            self.documents.append(id_prefix(source.path))
            yield from read_sections(lines, source.path, name)
        else:
            usual = _SEPARATORS[source.format]
            yield from read_table(lines, name, self._columns, self._skipped, usual)

    def _checked(self, number: int, entry: Entry, dates: Dates, seen: Counter[bytes]) -> Checked:
        fields, time = entry.fields, entry.fields.get("time")
        with located(entry.place):
            moment = None if time is None else dates.read(time, native=entry.native)
            new = draft(fields | {"id": fields.get("id", "?"), "time": moment}, self._now, self._tz)
            if new.vector is not None:
                self.dimensions = self.dimensions or len(new.vector)
                if len(new.vector) != self.dimensions:
                    sizes = f"{len(new.vector)} dimensions, and those before it {self.dimensions}"
                    raise InputError(f"its vector has {sizes}")
        if "id" not in fields:
            content = entry.known_by or fields
            # Saving a table again may respell its dates, so those count by what they mean.
            if moment and "time" in content and not entry.native:
                content = content | {"time": moment.isoformat()}
            new = new._replace(record=replace(new.record, id=_content_id(content, seen)))
        self._last_with[new.record.id] = number
        return Checked(number, new, moment is not None)


def _content_id(fields: dict[str, Any], seen: Counter[bytes]) -> str:
    """Stores hold these ids, so the rule must never change: a second import would duplicate."""
    content = xxhash.xxh3_128_digest(json.dumps(fields, sort_keys=True).encode())
    seen[content] += 1  # equal rows are still separate records
    return xxhash.xxh3_128_hexdigest(content, seed=seen[content])[:24]
