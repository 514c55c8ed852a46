"""Reads Markdown and plain text: a record for each heading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from executors.forking import delaying_forks
from planner.errors import InputError
from planner.fields import MAX_TEXT_LENGTH
from retrieval.files.access import stated_access
from retrieval.files.columns import as_audience
from retrieval.files.readers.base import RawRecord, ReadContext, Source
from retrieval.files.readers.front_matter import (
    FrontMatter,
    first_line,
    read_front_matter,
    split_front_matter,
)
from retrieval.files.readers.note_dates import note_date
from retrieval.files.readers.note_labels import note_labels

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LONGEST_HEADING = 300  # a longer one is a paragraph that happens to stand above a `---` rule
SECTIONS = "doc:"  # how their ids start


class _Heading(NamedTuple):
    level: int  # 0 for the start of the file
    text: str
    start: int  # its first line, counted from 0
    body: int  # the line after it


def section_prefix(source: Source) -> str:
    """How the ids of this file's sections start."""
    return f"{SECTIONS}{xxh3_64_hexdigest(source.identity)}:"


def read_sections(source: Source, context: ReadContext) -> Iterator[RawRecord]:
    path, name = source.path, source.name
    if source.first_line and (source.is_stdin or not path.is_file()):
        raise InputError(f"{name} is a stream, and sections are known by their file: save it first")
    prefix = section_prefix(source)
    context.replaced_prefixes.append(prefix)
    whole = unicodedata.normalize("NFC", "\n".join(line.rstrip() for line in source.lines))
    front_matter, text = split_front_matter(whole)
    front = read_front_matter(front_matter or "", lambda what: context.notes.add(what, name))
    file = source.citation
    stem = Path(file).stem.strip() or Path(file).name
    tokens = _parsers()[0].parse(text)
    shared = {"kind": "document", "time": note_date(front, file, context)}
    shared |= note_labels(front, file, _prose(tokens))
    shared |= _access_in(front, context)
    sections = list(_sections(text, tokens, front.title or stem))
    if not sections and (front.text or source.suffix in (".md", ".markdown")):
        # Such a note can still be found by its name, and linked to.
        sections = [(_Heading(0, "", 0, 0), front.title or stem, front.text.strip() or stem)]
    anchors: Counter[str] = Counter()
    for heading, title, body in sections:
        slug = (
            re.sub(r"[^\w -]", "", heading.text.lower()).replace(" ", "-") if heading.level else ""
        )
        anchor = f"#{slug}" * bool(heading.level) + f"-{anchors[slug]}" * bool(anchors[slug])
        anchors[slug] += 1
        for number, part in enumerate(_parts(body)):
            id = prefix + xxh3_64_hexdigest(f"{slug} {anchors[slug]} {number}".encode())
            fields = {"id": id, "text": part, "title": title, "source": file + anchor}
            yield RawRecord(f"{name}, line {heading.start + 1}", shared | fields)


def _access_in(front: FrontMatter, context: ReadContext) -> dict[str, Any]:
    values = {key.lower(): value for key, value in front.values.items()}
    # A value is missing from very large front matter, which must not make a note public.
    visibility = values.get("visibility") or first_line(front, "visibility") or None
    return stated_access(visibility, values.get("audience"), as_audience, context.notes)


def _sections(
    text: str, tokens: list["Token"], file_title: str
) -> Iterator[tuple[_Heading, str, str]]:
    """Titles are like "Setup (Postgres)": a search matches the parents too, and a hop does not."""
    lines = text.split("\n")
    ends = _Heading(0, file_title, 0, 0), _Heading(0, "", len(lines), len(lines))
    parents: list[_Heading] = []
    for heading, following in pairwise([ends[0], *_headings(tokens), ends[1]]):
        parents = [each for each in parents if 0 < each.level < heading.level]
        trail = " > ".join(each.text for each in parents)
        parents.append(heading)
        body = "\n".join(lines[heading.body : following.start]).strip("\n")
        # A heading with no text and no subsection is its own text, or its words would be lost.
        if not body and 0 < heading.level >= following.level:
            body = heading.text
        if body:
            yield heading, f"{heading.text} ({trail})" if trail else heading.text, body


@cache
def _parsers() -> tuple["MarkdownIt", "MarkdownIt"]:
    with delaying_forks():
        from markdown_it import MarkdownIt

    return MarkdownIt().disable("inline"), MarkdownIt()


def _prose(tokens: list["Token"]) -> Iterator[str]:
    """The paragraphs and headings, and so no block of code or HTML."""
    return (token.content for token in tokens if token.type == "inline")


def _headings(tokens: list["Token"]) -> Iterator[_Heading]:
    _, inline_parser = _parsers()
    for opening, inline in pairwise(tokens):
        is_heading = opening.type == "heading_open" and opening.level == 0  # not in a quote or list
        if is_heading and opening.map and len(inline.content) <= _LONGEST_HEADING:
            spans = inline_parser.parseInline(inline.content)[0].children or ()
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
