"""Lays out records for a terminal 80 columns wide."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from executors.printing import WIDTH, printable, restriction, width_of, without_controls, wrapped
from executors.records import Record
from planner.fields import DEFAULT_KIND, LABEL_NAMES
from planner.times import in_zone

INDENT = "    "
_NAME_WIDTH = 11
ID_WIDTH = WIDTH - _NAME_WIDTH - 2  # in `details`, with room for quotes

_SEPARATOR = " | "
_DEEPEST = 40  # columns of indentation
_NARROWEST_LABELS = 16
_PREVIEW_READ = 4000  # characters


def minute(time: datetime, tz: tzinfo) -> str:
    return in_zone(time, tz).replace(tzinfo=None).isoformat(" ", "minutes")


def heading(record: Record, id: str, marks: Sequence[str], tz: tzinfo) -> Iterator[str]:
    """One line if it fits. Labels are cut to make room, but never the id."""
    kind = record.kind != DEFAULT_KIND and record.kind
    labels = (record.actor, kind, record.key, record.key_scope, record.title or record.thread)
    described = _SEPARATOR.join(printable(each) for each in labels if each)
    time, ending = minute(record.time, tz), f"id {id}"
    room = WIDTH - width_of(_SEPARATOR.join((time, "", ending)))
    if room >= min(width_of(described), _NARROWEST_LABELS):
        yield _SEPARATOR.join(filter(None, (time, _cut(described, room), ending)))
    else:
        yield _cut(_SEPARATOR.join(filter(None, (time, described))), WIDTH)
        yield ending
    expiry = [f"expires {minute(record.expires, tz)}"] if record.expires else []
    if remarks := list(filter(None, (*marks, *expiry, restriction(record)))):
        yield wrapped(f"({', '.join(remarks)})", INDENT)


def preview(text: str, most_lines: int) -> list[str]:
    lines = wrapped(text[:_PREVIEW_READ], INDENT).splitlines()
    if len(lines) > most_lines or len(text) > _PREVIEW_READ:
        *lines, last = lines[:most_lines] or [INDENT]
        lines.append(_cut(f"{last} ...", WIDTH))
    return lines


def body(text: str, indent: str = INDENT) -> Iterator[str]:
    """All of a text. A line that fits keeps its spacing, for the sake of code and tables."""
    for stored in text.strip("\r\n").splitlines():
        line = f"{indent}{without_controls(stored).expandtabs(4)}".rstrip()
        if width_of(line) <= WIDTH:
            yield line
        else:
            yield wrapped(line, " " * min(len(line) - len(line.lstrip()), _DEEPEST))


def details(
    record: Record, id: str, replaces: Sequence[str], marks: Sequence[str], tz: tzinfo
) -> Iterator[str]:
    """A line for each field that is set, apart from the text."""
    yield _field("id", id)
    values = {
        "time": _second(record.time, tz),
        **{name: each for name, each in record.to_dict().items() if name in LABEL_NAMES},
        "audience": ", ".join(record.audience),
        "owner": record.owner,
        "keywords": ", ".join(record.keywords),
        "expires": record.expires and _second(record.expires, tz),
        "metadata": record.metadata and json.dumps(record.metadata, ensure_ascii=False),
        "status": ", ".join(marks),
    }
    for name, value in values.items():
        if value:
            yield wrapped(value, name.ljust(_NAME_WIDTH))
    yield from (_field("replaces", each) for each in replaces)


def changes(old: Record, new: Record) -> Iterator[str]:
    """The old values of the fields other than the text that a correction changed."""
    values = old.to_dict()
    for name, value in vars(old).items():
        if name != "text" and value != getattr(new, name):
            was = json.dumps(values[name], ensure_ascii=False) if value else "not set"
            yield wrapped(f"({name} was {was})", INDENT)


def _field(name: str, id: str) -> str:
    """Never wrapped, so that the id can be copied."""
    return name.ljust(_NAME_WIDTH) + id


def _second(time: datetime, tz: tzinfo) -> str:
    return in_zone(time, tz).isoformat(" ", "seconds")


def _cut(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    text = text[:width]
    while text and width_of(text) > width - 3:
        text = text[:-1]
    return f"{text.rstrip(' |.')}..."
