"""Reads Markdown and plain text: a record for each heading."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt
from xxhash import xxh3_64_hexdigest

from planner.errors import InputError
from planner.fields import MAX_TEXT_LENGTH
from retrieval.files.entries import Entry

_LONGEST_HEADING = 300  # beyond which it is a paragraph that happens to stand above a rule
_FRONT_MATTER = re.compile(r"---\n([\w-]+:.*?\n)(?:---|\.\.\.)(?:\n|$)", re.DOTALL)
_SETTING = re.compile(r"""(title|date):[ \t]*+(["']?)(.+?)\2(?: #.*)?""", re.IGNORECASE)
_BLOCKS = MarkdownIt().disable("inline")
_INLINE = MarkdownIt()


class _Heading(NamedTuple):
    level: int  # 0 for the start of the file
    text: str
    start: int  # its first line, counted from 0
    body: int  # the line after it


def id_prefix(path: Path) -> str:
    """What the ids of a file's sections begin with, from whichever folder it is imported."""
    return f"doc:{xxh3_64_hexdigest(os.fsencode(path.resolve()))}:"


def read_sections(lines: Iterable[str], path: Path, name: str) -> Iterator[Entry]:
    if not path.is_file():
        raise InputError(f"{name} is a stream, and sections are known by their file: save it first")
    text = unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in lines))
    file, prefix = _citable(path), id_prefix(path)
    metadata, settings = {"file": file}, {}
    if front := _FRONT_MATTER.match(text):
        metadata["front_matter"] = front[1]
        found = filter(None, map(_SETTING.fullmatch, front[1].split("\n")))
        settings = {each[1].lower(): each[3].strip() for each in found}
        text = "\n" * front[0].count("\n") + text[front.end() :]
    shared = {"kind": "document", "metadata": metadata, "time": settings.get("date")}
    anchors: Counter[str] = Counter()
    for heading, title, body in _sections(text, settings.get("title") or Path(file).stem):
        slug = (
            re.sub(r"[^\w -]", "", heading.text.lower()).replace(" ", "-") if heading.level else ""
        )
        anchor = f"#{slug}" * bool(heading.level) + f"-{anchors[slug]}" * bool(anchors[slug])
        anchors[slug] += 1
        for number, part in enumerate(_parts(body)):
            id = prefix + xxh3_64_hexdigest(f"{slug} {anchors[slug]} {number}".encode())
            fields = {"id": id, "text": part, "title": title, "source": file + anchor}
            yield Entry(f"{name}, line {heading.start + 1}", shared | fields)


def _sections(text: str, file_title: str) -> Iterator[tuple[_Heading, str, str]]:
    """A title is like "Setup (Postgres)": searched with its parents, and hopped to without."""
    lines = text.split("\n")
    ends = _Heading(0, file_title, 0, 0), _Heading(0, "", len(lines), len(lines))
    parents: list[_Heading] = []
    for heading, following in pairwise([ends[0], *_headings(text), ends[1]]):
        parents = [each for each in parents if 0 < each.level < heading.level]
        trail = " > ".join(each.text for each in parents)
        parents.append(heading)
        body = "\n".join(lines[heading.body : following.start]).strip("\n")
        if not body and 0 < heading.level >= following.level:  # no other title would have its words
            body = heading.text
        if body:
            yield heading, f"{heading.text} ({trail})" if trail else heading.text, body


def _headings(text: str) -> Iterator[_Heading]:
    for opening, inline in pairwise(_BLOCKS.parse(text)):
        is_heading = opening.type == "heading_open" and opening.level == 0  # not in a quote or list
        if is_heading and opening.map and len(inline.content) <= _LONGEST_HEADING:
            spans = _INLINE.parseInline(inline.content)[0].children or ()
            words = (
                " " if "break" in x.type else x.content for x in spans if x.type != "html_inline"
            )
            if plain := "".join(words).strip():
                yield _Heading(int(opening.tag[1]), plain, *opening.map)


def _parts(body: str) -> Iterator[str]:
    """A section that is too long for one record is cut at line ends."""
    while len(body) > MAX_TEXT_LENGTH:
        cut = body.rfind("\n", 1, MAX_TEXT_LENGTH) + 1 or MAX_TEXT_LENGTH
        if body[:cut].strip():
            yield body[:cut]
        body = body[cut:]
    yield body


def _citable(path: Path) -> str:
    whole, here = path.resolve(), Path.cwd()
    shown = whole.relative_to(here) if whole.is_relative_to(here) else whole
    return os.fsencode(shown.as_posix()).decode(errors="replace")
