"""Formats results for a model, as compact JSON of bounded size."""

import json
from collections.abc import Container, Iterable, Sequence
from datetime import datetime, tzinfo
from typing import Any, TypeVar

from executors.printing import clipped, without_controls
from executors.records import Record, RecordFields
from executors.response import Coverage, Hit, Response
from planner.fields import LABEL_NAMES, PUBLIC
from planner.times import in_zone
from retrieval.checking import CheckedSentence
from retrieval.kinds.registry import KINDS

T = TypeVar("T")

MOST_CHARACTERS = 16_000  # of all the hits together
PAGE_LENGTH = 12_000  # of the text that `read` returns
_LABEL_LENGTH = 200
_METADATA_LENGTH = 1000
_NOTE_LENGTH = 300
_MOST_NOTES = 8
_RELATED_LENGTH = 300
_SENTENCE_LENGTH = 200
_MOST_UNCONFIRMED = 10
_ID_FIELDS = ("id", "evidence", "nearest", "replaces")
_EXCERPTS = "for all of an excerpt, call read with its id"
_NOT_FOUND = "memory does not seem to hold the answer; any hits are only the nearest records"


def search_result(response: Response, tz: tzinfo) -> str:
    hits = [_hit(hit, tz) for hit in response.hits]
    shown = len(fitting(hits, MOST_CHARACTERS) or hits[:1])
    notes = [
        *[_NOT_FOUND] * (response.coverage is Coverage.NONE),
        *[f"{len(hits) - shown} more hits had no room: narrow the search"] * (shown < len(hits)),
        *response.notes,
        *(f"loosened from {each.before} to {each.after}" for each in response.relaxations),
        *excerpt_notes(hits[:shown]),
    ]
    extras = {
        "truncated": response.truncated or shown < len(hits),
        "degraded": response.degraded and clipped(response.degraded, _NOTE_LENGTH),
        "notes": [clipped(note, _NOTE_LENGTH) for note in notes[:_MOST_NOTES]],
    }
    return as_json({"coverage": response.coverage, **present(extras), "hits": hits[:shown]})


def remember_result(
    id: str, expires: datetime | None, related: Sequence[Record], failure: str | None, tz: tzinfo
) -> str:
    shown = [cited(each, tz) | {"text": clipped(each.text, _RELATED_LENGTH)} for each in related]
    degraded = failure and clipped(f"stored, but not compared with others: {failure}", _NOTE_LENGTH)
    stored = {"id": id, "expires": local_time(expires, tz)}
    return as_json(present({**stored, "related": shown, "degraded": degraded}))


def check_result(sentences: Sequence[CheckedSentence], tz: tzinfo) -> str:
    """Sentences name their evidence by id, so that a record which serves several is shown once."""
    shown: list[dict[str, Any]] = []
    hits: dict[tuple[str, str], dict[str, Any]] = {}
    size = 0
    for sentence in sentences:
        # A wrong name lowers the coverage, and the nearest record may have the right one.
        found = sentence.coverage is not Coverage.NONE
        evidence = sentence.hits if found else sentence.hits[:1]
        unconfirmed = sentence.unconfirmed[:_MOST_UNCONFIRMED]
        degraded = sentence.response.degraded
        entry = {
            "text": clipped(sentence.text, _SENTENCE_LENGTH),
            "coverage": sentence.coverage,
            "unconfirmed": [clipped(word, _LABEL_LENGTH) for word in unconfirmed],
            "evidence" if found else "nearest": [hit.id for hit in evidence],
            "degraded": degraded and clipped(degraded, _NOTE_LENGTH),
        }
        new = {(x.id, x.passage): _hit(x, tz) for x in evidence if (x.id, x.passage) not in hits}
        if (size := size + len(as_json([entry, *new.values()]))) > MOST_CHARACTERS and shown:
            break
        shown.append(present(entry))
        hits |= new
    notes = [f"{len(sentences) - len(shown)} more sentences had no room: check them separately"]
    if len(shown) == len(sentences):
        notes = [] if sentences else ["the draft states nothing to check"]
    notes += excerpt_notes(hits.values())
    return as_json({"sentences": shown, **present({"hits": list(hits.values()), "notes": notes})})


def as_json(value: object) -> str:
    """Hidden characters are removed, but escaped in an id, which a model must be able to repeat."""
    text = json.dumps(_visible(value, _ID_FIELDS), ensure_ascii=False, separators=(",", ":"))
    return without_controls(text, escape=True)


def _visible(value: object, exempt: Container[str] = ()) -> object:
    """Without hidden characters, except in the fields named `exempt`."""
    if isinstance(value, dict):
        return {
            without_controls(name): each if name in exempt else _visible(each, exempt)
            for name, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [_visible(each, exempt) for each in value]
    return without_controls(value) if isinstance(value, str) else value


def fitting(items: Iterable[T], room: int) -> list[T]:
    """The first items, as many as take no more than `room` characters of JSON."""
    kept = []
    for item in items:
        if (room := room - len(as_json(item)) - 1) < 0:
            break
        kept.append(item)
    return kept


def excerpt_notes(shown: Iterable[dict[str, Any]]) -> list[str]:
    return [_EXCERPTS] * any(each.get("excerpt") for each in shown)


def local_time(time: datetime | None, tz: tzinfo) -> str | None:
    return in_zone(time, tz).isoformat(timespec="seconds") if time else None


def cited(record: RecordFields, tz: tzinfo) -> dict[str, Any]:
    names = (*LABEL_NAMES, "owner")
    labels = {name: clipped(getattr(record, name) or "", _LABEL_LENGTH) for name in names}
    if record.visibility == PUBLIC:
        del labels["visibility"]
    time, expires = local_time(record.time, tz), local_time(record.expires, tz)
    return present({"id": record.id, "time": time, **labels, "expires": expires})


def shown_metadata(record: RecordFields, longest: int = _METADATA_LENGTH) -> object:
    metadata = _visible(KINDS.readable_metadata(record.id, record.metadata))
    return "too large to show" if len(as_json(metadata)) > longest else metadata


def _hit(hit: Hit, tz: tzinfo) -> dict[str, Any]:
    start = hit.text.find(hit.passage)
    fields = {
        **cited(hit, tz),
        "text": hit.passage,
        "metadata": shown_metadata(hit),
        "excerpt": hit.passage.strip() != hit.text.strip(),
        "offset": start > PAGE_LENGTH / 2 and start,  # where the first page may not reach
        "superseded": hit.superseded,
        "relaxed": hit.relaxed,
    }
    return present(fields) | {"score": round(hit.score, 2)}


def present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
