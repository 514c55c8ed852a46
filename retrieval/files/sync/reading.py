"""Stages the changed files of a folder as an import would, and notes what each one gave."""

from collections import deque
from collections.abc import Generator, Mapping
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from planner.errors import InputError
from retrieval.files.batches import Progress
from retrieval.files.finding import Found, find_sources
from retrieval.files.formats import app_formats
from retrieval.files.lines import object_in
from retrieval.files.notes import Notes
from retrieval.files.readers.base import FileFormat, ReadContext, Source
from retrieval.files.staging import StagedRecords
from retrieval.files.sync.listing import FileStamp, key_of, stamp_of, wait_until_settled
from retrieval.files.sync.manifest import FileEntry, Manifest, text_digest

_NOTES = "markdown"


class FileRead(NamedTuple):
    format: str | None
    size: int = 0  # in records
    problem: str | None = None  # if set, the records that the file seems to lack are kept
    prefixes: tuple[str, ...] = ()  # of the ids that only this file can give
    is_busy: bool = False  # it changed meanwhile, or for another reason is to be read again


class StagedFiles(StagedRecords):
    def digests(self, reads: Mapping[str, FileRead]) -> dict[str, dict[str, str]]:
        """Each file's ids with their texts' digests, also where a later file has the same id."""
        records = (each.draft.record for each in self._records)
        return {
            file: {record.id: text_digest(record.text) for record in islice(records, read.size)}
            for file, read in reads.items()
        }


def read_changed(
    staged: StagedFiles,
    manifest: Manifest,
    changed: Mapping[str, FileStamp],
    encoding: str | None,
    progress: Progress,
) -> dict[str, FileRead]:
    """An item for each of the `changed` files, in the order in which they were staged."""
    wait_until_settled(list(changed.values()))
    folder, reads, real_paths = manifest.folder, {}, set()
    # Finding files also meets unchanged ones, so what it remarks on is kept apart.
    failures: list[str] = []
    finding = staged.context._replace(notes=Notes(), skipped=failures)
    with closing(_sources(finding, manifest, changed, encoding, progress)) as found:
        for source, format in found:
            real_paths.add(source.path.resolve())
            if source.archive or source.path.is_dir():
                name = source.archive.name if source.archive else source.name
                staged.context.notes.add("zips and git logs, which only import reads", name)
            elif (file := key_of(source.path, folder)) in changed:
                old = manifest.files.get(file, FileEntry())
                reads[file] = _read(staged, source, format, changed[file], old, progress)
    for file in sorted(changed.keys() - reads.keys()):
        old = manifest.files.get(file, FileEntry())
        if any(old.live()):
            source = Source(folder / file)
            cause = next((each for each in failures if source.name in each), None)
            reads[file] = (
                FileRead(old.format, problem=cause) if cause else _unlike_before(source, old)
            )
        elif (folder / file).resolve() in real_paths:  # read by way of a link, which may go away
            reads[file] = FileRead(None, is_busy=True)
        else:
            reads[file] = FileRead(None)
            staged.context.notes.add("files that are not notes or chats, passed over", file)
    return reads


def _sources(
    context: ReadContext,
    manifest: Manifest,
    changed: Mapping[str, FileStamp],
    encoding: str | None,
    progress: Progress,
) -> Generator[Found, None, None]:
    """Whether a new file is read depends on those around it, so then all are looked at."""
    paths: list[Path] = [manifest.folder]
    if all(any(manifest.files.get(file, FileEntry()).live()) for file in changed):
        paths = [manifest.folder / file for file in sorted(changed)]
    for path in paths:
        with context.item():  # it may have been removed since it was listed
            yield from find_sources([path], None, encoding, context, progress)


def _read(
    staged: StagedFiles,
    source: Source,
    format: FileFormat,
    stamp: FileStamp,
    old: FileEntry,
    progress: Progress,
) -> FileRead:
    context, had_records = staged.context, any(old.live())
    assert context.skipped is not None
    busy = f"{source.name} is still being written"
    if format.name == _NOTES and stamp_of(source.path) != stamp:
        return FileRead(format.name, problem=busy, is_busy=True)
    apps = [each.name for each in app_formats()]
    if had_records and old.format in apps and format.name not in apps:
        return _unlike_before(source, old)
    size = staged.read(source, format, progress)
    prefixes, bad = tuple(context.replaced_prefixes), context.skipped.copy()
    context.replaced_prefixes.clear()  # or storing would delete what a sync did not bring in
    context.skipped.clear()
    if bad:
        return FileRead(format.name, size, bad[0] + f" (and {len(bad) - 1} more)" * (len(bad) > 1))
    if stamp_of(source.path) != stamp:  # a chat that grows is no problem
        return FileRead(format.name, size, busy if format.name == _NOTES else None, is_busy=True)
    if had_records and not size and format.name != _NOTES:
        return _unlike_before(source, old)
    if size < len(list(old.live())) and _is_cut_off(source):
        return FileRead(format.name, size, f"{source.name} ends in the middle of a line")
    return FileRead(format.name, size, None, prefixes)


def _is_cut_off(source: Source) -> bool:
    """A transcript's reader passes over such a line, which is usually being added."""
    if source.suffix != ".jsonl":
        return False
    with suppress(InputError):
        return any(object_in(last) is None for last in deque(filter(str.strip, source.lines), 1))
    return True


def _unlike_before(source: Source, old: FileEntry) -> FileRead:
    return FileRead(old.format, problem=f"{source.name} can no longer be read as {old.format}")
