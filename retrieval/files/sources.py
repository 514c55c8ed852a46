"""Opens the files that a user named, and tells their formats."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from planner.errors import InputError
from retrieval.files import archive
from retrieval.files.choices import Format
from retrieval.files.jsonlines import parse_object
from retrieval.files.lines import read_lines

_DOCUMENTS = (".md", ".markdown", ".txt")
_WORKBOOKS = (".xlsx", ".xls", ".ods")
_BY_SUFFIX = {f".{each}": each for each in Format} | dict.fromkeys(_DOCUMENTS, Format.MARKDOWN)


class Source(NamedTuple):
    """It may be a pipe, so its lines can be read only once."""

    path: Path
    format: Format
    lines: Iterator[str]
    is_export: bool = False

    @property
    def name(self) -> str:
        return os.fsencode(self.path).decode(errors="replace")


def open_sources(paths: Sequence[Path], format: Format | None) -> Iterator[Source]:
    """Each file once. A folder gives its Markdown and text files."""
    seen = set()
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file {path}")
        is_folder = path.is_dir()
        if is_folder and format not in (None, Format.MARKDOWN):
            raise InputError(f"{path} is a folder, of which only Markdown and text files are read")
        for file in _documents_in(path) if is_folder else [path]:
            if (real := file.resolve()) not in seen:
                seen.add(real)
                yield _opened(file, Format.MARKDOWN if is_folder else format)


def _documents_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() in _DOCUMENTS and file.is_file())


def _opened(path: Path, format: Format | None) -> Source:
    if not format and path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path} is a workbook: save its sheet as CSV, and import that")
    rest, blank, first = read_lines(path), 0, ""
    for line in rest:
        if line.strip():
            first = line
            break
        blank += 1
    if not first:  # as empty in one format as in another, but a document's old sections must go
        is_document = (format or _BY_SUFFIX.get(path.suffix.lower())) is Format.MARKDOWN
        return Source(path, Format.MARKDOWN if is_document else Format.JSONL, iter(()))
    if "\0" in first:
        raise InputError(f"{path}, line {blank + 1}: not valid text; save it as UTF-8")
    lines = chain(("" for _ in range(blank)), [first], rest)
    if format in (None, Format.JSONL):
        try:
            opening = parse_object(first, "")
        except InputError:
            format = format or _format_of(path, first.strip())
        else:  # whatever the file is called
            return Source(path, Format.JSONL, lines, archive.is_header(opening))
    return Source(path, format, lines)


def _format_of(path: Path, first_line: str) -> Format:
    named = _BY_SUFFIX.get(path.suffix.lower())
    if named in (None, Format.JSONL) and (first_line == "{" or first_line.startswith("[")):
        return Format.JSON
    if named or first_line.startswith("{"):
        return named or Format.JSONL
    raise InputError(f"cannot tell the format of {path}: pass --format {'|'.join(Format)}")
