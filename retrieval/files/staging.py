"""The first step of an import: reads and checks every record, with no store open."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial
from typing import Any, NamedTuple

import xxhash

from executors.drivers.steps import Steps, call
from executors.records import Record
from planner.errors import InputError
from planner.fields import ACCESS_NAMES, TIME_NAMES
from retrieval.backend import TenantStore
from retrieval.files.access import Access, narrowest
from retrieval.files.batches import Progress, batched
from retrieval.files.columns import ColumnMapping
from retrieval.files.dates import DateOrder, DateParser
from retrieval.files.formats import holds_own_ids
from retrieval.files.id_index import IdIndex
from retrieval.files.lines import located
from retrieval.files.notes import Notes
from retrieval.files.readers.apps.stored import match_stored
from retrieval.files.readers.base import FileFormat, RawRecord, ReadContext, Source
from retrieval.files.threads import Chat, fingerprint, renamed_threads
from retrieval.files.zipped_notes import ZippedNotes
from retrieval.writing.drafts import Draft, draft
from retrieval.writing.replacements import note_replacements
from retrieval.writing.spool import Spool


class StagedRecord(NamedTuple):
    number: int  # its position among all the records read
    draft: Draft
    dated: bool  # whether the file gave a time; if not, it has the time of the import
    chat: Chat | None  # if its thread is only proposed
    id_fields: dict[str, Any] | None  # what such a message's id is hashed from, if it has none
    file: int  # counted within the import
    has_own_id: bool  # the file spells it out, so the user may look it up by that
    states_access: bool  # the file gave its access
    overrides_access: bool  # the caller gave one for this run

    def access_over(self, stored: Access) -> Access:
        """Only the caller can widen the access of a stored record."""
        own = Access.of(self.draft.record)
        if self.overrides_access:
            return own
        return narrowest(own, stored) if self.states_access else narrowest(stored, own)

    def with_record(self, record: Record) -> "StagedRecord":
        return self._replace(draft=self.draft._replace(record=record))

    def with_fields(self, **fields: Any) -> "StagedRecord":
        return self.with_record(replace(self.draft.record, **fields))


class StagedRecords:
    """The checked records of the files read so far, in temporary files that `files` closes.

    With `skip_bad`, a bad item goes into `context.skipped`. Otherwise it raises InputError.
    """

    def __init__(
        self,
        files: ExitStack,
        columns: ColumnMapping,
        notes: Notes,
        order: DateOrder | None,
        now: datetime,
        tz: tzinfo,
        *,
        skip_bad: bool = False,
    ) -> None:
        self.context = ReadContext(columns, notes, [], [] if skip_bad else None, tz, order)
        self._now = now
        self._files, self._files_read = files, 0
        self._records = Spool[StagedRecord](files)
        self._index = IdIndex(files)
        self.chats: defaultdict[Chat, array[int]] = defaultdict(partial(array, "q"))  # fingerprints
        self._zipped_notes = ZippedNotes()
        self.access = Access()  # of the records whose files give no narrower one
        self.overrides_access = False  # whether that also goes for those already stored
        self.accesses: set[Access] = set()  # of all the records
        self.has_copies = False  # whether any record has the id of a viewer's own copy
        self.replacements: dict[str, Sequence[str]] = {}
        self.dimensions: int | None = None  # of the vectors that the files supply

    def __len__(self) -> int:
        return len(self._index)

    def __contains__(self, id: str) -> bool:
        return self._index.last_number(id) is not None

    @property
    def is_restricted(self) -> bool:
        """If so, the import leaves alone the records that other viewers have stored."""
        return self.has_copies or self.access.is_restricted

    def ids(self) -> Iterator[str]:
        return iter(self._index)

    def batches(self) -> Iterator[list[StagedRecord]]:
        """The records in order. Where several share an id, only the last is kept."""
        for batch in self._records.batches():
            if len(self._records) > len(self):
                batch = [x for x in batch if self._index.last_number(x.draft.record.id) == x.number]
            if batch:
                yield batch

    def records(self) -> Iterator[Record]:
        return (each.draft.record for batch in self.batches() for each in batch)

    def notes(self) -> list[str]:
        """What happened that the user may not expect."""
        notes = list(self.context.notes)
        if repeats := len(self._records) - len(self):
            notes.append(f"rows replaced by a later one with their id: {repeats}")
        if kept := list(self.context.columns.kept):
            notes.append(f"kept as metadata: {', '.join(kept[:20])}" + ", ..." * (len(kept) > 20))
        return notes

    def read(self, source: Source, format: FileFormat, progress: Progress) -> int:
        """Returns how many good records the file has."""
        context, start = self.context, len(self._records)
        dates = DateParser(context.date_order, spreadsheet=format.spreadsheet, tz=context.tz)
        prefixes, skipped = len(context.replaced_prefixes), len(context.skipped or ())
        self._files_read += 1
        with ExitStack() as files:
            # Two passes, since the last date in a file may settle the order of day and month.
            raws, done = Spool[RawRecord](files), 0
            for batch in batched(self._raw(source, format, dates), lambda x: len(repr(x.fields))):
                raws.append(batch)
                progress(f"reading {source.name}", source.bytes_read, source.size)
            own = context.replaced_prefixes[prefixes:]
            tagged = self._zipped_notes.add(source.archive, own) if source.archive else {}
            has_ids = holds_own_ids(format)
            for batch in raws.batches():
                self._append(
                    list(self._checked(self._zipped_notes.tag(batch, tagged), dates, has_ids))
                )
                progress(f"checking {source.name}", done := done + len(batch), len(raws))
        # What is missing from a file that was only partly read may just have been skipped.
        is_whole = len(context.skipped or ()) == skipped
        context.replaced_prefixes[prefixes:] = [tagged.get(x, x) for x in own if is_whole]
        if source.guessed_encoding:
            what = f"files read as {source.guessed_encoding} (if that is wrong, pass --encoding)"
            context.notes.add(what, source.name)
        return len(self._records) - start

    def continue_stored(self, store: TenantStore) -> Steps[None]:
        """Give the records that continue stored ones the ids and threads that those have."""
        if threads := (yield from renamed_threads(store, self.chats, self.context.notes)):
            yield from call(self.move, threads)
        if prefixes := (yield from self._zipped_notes.renamed_prefixes(store)):
            yield from call(self._rename, prefixes)
        if placed := (yield from match_stored(store, self.ids(), self.records)):
            yield from call(self.rewrite, lambda x: x.with_record(placed(x.draft.record)))

    def leave_out(self, id: str) -> None:
        self._index.remove(id)
        self.replacements.pop(id, None)

    def move(self, threads: Mapping[Chat, str]) -> None:
        """Put these chats in other threads than the proposed ones, which changes their ids."""

        def moved(staged: StagedRecord) -> StagedRecord:
            if not staged.chat or not (thread := threads.get(staged.chat)):
                return staged
            if staged.id_fields is None:
                id = thread + staged.draft.record.id.removeprefix(staged.chat.proposed)
            else:
                id = self._content_id(staged.id_fields | {"thread": thread}, staged.chat.file)
            return staged.with_fields(id=id, thread=thread)

        self.rewrite(moved)

    def _rename(self, prefixes: Mapping[str, str]) -> None:
        """Give the ids that start with these of `context.replaced_prefixes` the new ones."""

        def renamed(staged: StagedRecord) -> StagedRecord:
            old, colon, rest = staged.draft.record.id.rpartition(":")
            new = prefixes.get(old + colon)
            return staged.with_fields(id=new + rest) if new else staged

        self.rewrite(renamed)
        replaced = self.context.replaced_prefixes
        replaced[:] = [prefixes.get(prefix, prefix) for prefix in replaced]

    def rewrite(self, change: Callable[[StagedRecord], StagedRecord]) -> None:
        for batch in self._take_batches():
            self._append(list(map(change, batch)))

    def rewrite_batches(
        self, change: Callable[[list[StagedRecord]], Steps[list[StagedRecord]]]
    ) -> Steps[None]:
        batches = yield from call(self._take_batches)
        while batch := (yield from call(lambda: next(batches, None))):
            yield from call(self._append, (yield from change(batch)))

    def _take_batches(self) -> Iterator[list[StagedRecord]]:
        staged, self._records = self._records, Spool(self._files)
        self._index.clear()
        self.replacements.clear()
        return filter(None, staged.batches())

    def _append(self, batch: list[StagedRecord]) -> None:
        self._records.append(batch)
        self._index.add((x.draft.record.id, x.number) for x in batch)
        note_replacements(self.replacements, (x.draft.record for x in batch))

    def _raw(self, source: Source, format: FileFormat, dates: DateParser) -> Iterator[RawRecord]:
        with self.context.item():  # the rest of the file
            for raw in format.read(source, self.context):
                with self.context.item(raw.place):
                    for name in TIME_NAMES:
                        dates.notice(raw.fields.get(name), raw.place)
                    yield raw

    def _checked(
        self, raws: Sequence[RawRecord], dates: DateParser, has_ids: bool
    ) -> Iterator[StagedRecord]:
        number = len(self._records)
        for raw in raws:
            with self.context.item(raw.place):
                yield self._staged(number, raw, dates, has_ids)
                number += 1

    def _staged(
        self, number: int, raw: RawRecord, dates: DateParser, has_ids: bool
    ) -> StagedRecord:
        fields, time, expires = raw.fields, raw.fields.get("time"), raw.fields.get("expires")
        moment = None if time is None else dates.read(time)
        if expires is not None:
            with located("expires"):
                expires = dates.read(expires)
        parsed = {"id": fields.get("id", "?"), "time": moment, "expires": expires}
        new = draft(fields | parsed, self._now, self.context.tz)
        if new.vector is not None:
            self.dimensions = self.dimensions or len(new.vector)
            if len(new.vector) != self.dimensions:
                sizes = f"{len(new.vector)} dimensions, and those before it {self.dimensions}"
                raise InputError(f"its vector has {sizes}")
        content = None
        if "id" not in fields:
            # A row is still the same one when it is restricted.
            content = {k: v for k, v in (raw.id_fields or fields).items() if k not in ACCESS_NAMES}
            # Saving a table again may respell its dates, so the parsed times are hashed.
            if not raw.native:
                content = content | {
                    x: parsed[x].isoformat() for x in TIME_NAMES if parsed[x] and x in content
                }
            id = self._content_id(content, self._files_read)
            new = new._replace(record=replace(new.record, id=id))
        chat = None
        if raw.thread_base:
            chat = Chat(self._files_read, raw.thread_base, fields["thread"])
            self.chats[chat].append(fingerprint(new.record, chat.proposed))
        self.accesses.add(access := narrowest(stated := Access.of(new.record), self.access))
        return StagedRecord(
            number,
            new._replace(record=access.applied_to(new.record)),
            dated=moment is not None,
            chat=chat,
            id_fields=content if chat else None,
            file=self._files_read,
            has_own_id=has_ids and "id" in fields,
            states_access="visibility" in fields and access == stated,
            overrides_access=self.overrides_access,
        )

    def _content_id(self, fields: dict[str, Any], file: int) -> str:
        """Part of the stored format: under another rule, a repeated import would add duplicates."""
        content = xxhash.xxh3_128_digest(json.dumps(fields, sort_keys=True).encode())
        occurrence = self._index.occurrence(file, content)  # equal rows are still separate records
        return xxhash.xxh3_128_hexdigest(content, seed=occurrence)[:24]
