"""The formats that can be imported. `--format`, detection and messages follow from `FORMATS`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from planner.checks import refusal
from planner.errors import InputError
from retrieval.files.readers import markdown, objects, tables
from retrieval.files.readers.apps import APP_FORMATS, whatsapp
from retrieval.files.readers.base import FileFormat, RawRecord, ReadContext, Source


def _read_note(source: Source, context: ReadContext) -> Iterator[RawRecord]:
    """A text with stamped lines may be a chat that was not recognised, so it is named."""
    if source.suffix == ".txt" and source.head:
        stamped = [bool(_STAMP.match(line)) for line in source.head.splitlines() if line.strip()]
        if sum(stamped) >= len(stamped) / 2 or (stamped[0] and sum(stamped) > 1):
            what = "files of dated lines, read as notes (for a chat, pass --format whatsapp)"
            context.notes.add(what, source.name)
    return markdown.read_sections(source, context)


_GENERAL_FORMATS = (
    FileFormat("jsonl", (".jsonl",), objects.read_jsonl, detect=objects.is_jsonl),
    FileFormat("json", (".json",), objects.read_json, detect=objects.is_json),
    FileFormat("csv", (".csv",), partial(tables.read_table, usual=","), spreadsheet=True),
    FileFormat("tsv", (".tsv",), partial(tables.read_table, usual="\t"), spreadsheet=True),
    FileFormat("markdown", (".md", ".markdown", ".txt"), _read_note, in_folders=True),
)
# A file takes the first format that detects it, or else the last that has its suffix.
FORMATS = (*APP_FORMATS, *_GENERAL_FORMATS)
_WORKBOOKS = (".xlsx", ".xls", ".ods")
PACKED_DOCUMENTS = (*_WORKBOOKS, ".docx", ".pptx", ".odt", ".epub")  # zips only in form

_JSON = re.compile(r'(?:\[\s*)*\{\s*"[^"\n]*"\s*:')
_DATE = r"\d{1,4}[-./] ?\d\d?[-./] ?\d{1,4}"
_CLOCK = r"\d\d?[:.]\d\d"
_STAMP = re.compile(rf"\W{{0,3}}(?:{_DATE}\D{{1,20}}{_CLOCK}|{_CLOCK}\D.{{0,20}}?{_DATE})")
_CHAT_LINE = re.compile(rf"{_STAMP.pattern}.{{0,80}}?(?P<speaker>\S{{1,40}})[:>] ")
_LEAST_CHAT_LINES = 3
_LONGEST_SNIPPET = 2000  # characters of JSON that may still be someone's note


def named(name: str | None) -> FileFormat | None:
    format = next((format for format in FORMATS if format.name == name), None)
    if name is not None and format is None:
        raise refusal("format", f"one of {', '.join(format.name for format in FORMATS)}", name)
    return format


def app_formats() -> list[FileFormat]:
    return [format for format in FORMATS if format not in _GENERAL_FORMATS]


def holds_own_ids(format: FileFormat) -> bool:
    """Whether an id is as the file has it. The other formats' readers derive theirs."""
    return format.name in ("jsonl", "json", "csv", "tsv", "mem0")


def suffixes() -> set[str]:
    """Those of the files in a folder or zip that are looked at."""
    return {suffix for format in FORMATS for suffix in format.suffixes}


def by_suffix(source: Source) -> FileFormat | None:
    """The last format with the suffix, since many apps write `.json` or `.txt`."""
    return next((format for format in reversed(FORMATS) if source.suffix in format.suffixes), None)


def by_content(source: Source, formats: Sequence[FileFormat]) -> FileFormat | None:
    usual = by_suffix(source)
    name = usual.name if usual else None
    return next((each for each in formats if each.detect and each.detect(source, name)), None)


def table_format(source: Source) -> FileFormat | None:
    """The format of a file whose suffix is that of a table or of JSON."""
    usual = by_suffix(source)
    if usual not in _GENERAL_FORMATS or usual.in_folders:
        return None
    with suppress(InputError):  # its reader will say why
        usual = by_content(source, _GENERAL_FORMATS) or usual
    source.forget_head()
    return usual


def data_in(source: Source) -> str | None:
    """What a `.txt` file seems to hold, if not prose. As a note it would be one large record."""
    if source.suffix != ".txt":
        return None
    with suppress(InputError):
        if len(source.head) > _LONGEST_SNIPPET and _JSON.match(source.head):
            return "JSON"
        if whatsapp.has_layout(source):  # and is no chat, so it is a diary
            return None
        lines = [line for line in source.head.splitlines() if line.strip()]
        # Unlike a diary's labels, speakers recur, though a log's process numbers differ.
        speakers = [re.sub(r"\d", "", x["speaker"]) for x in map(_CHAT_LINE.match, lines) if x]
        recurs = len(set(speakers)) < len(speakers)
        if recurs and len(speakers) >= max(_LEAST_CHAT_LINES, len(lines) / 2):
            return "a chat or log in an unknown layout"
    return None


def format_of(source: Source) -> FileFormat:
    """The format of a file that the user named."""
    if source.suffix in _WORKBOOKS:
        raise InputError(f"{source.name} is a workbook: save its sheet as CSV, and import that")
    if source.suffix in PACKED_DOCUMENTS:
        raise InputError(f"{source.name} is a document: save it as text, and import that")
    if format := by_content(source, FORMATS):
        return format
    if data := data_in(source):
        advice = "pass --format, which is markdown to store it as one text"
        raise InputError(f"{source.name} looks like {data}: {advice}")
    if format := by_suffix(source):
        return format
    names = "|".join(format.name for format in FORMATS)
    raise InputError(f"cannot tell the format of {source.name}: pass --format {names}")
