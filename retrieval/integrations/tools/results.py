"""Formats search results for a model, as compact JSON of bounded size."""

import json
from datetime import tzinfo
from itertools import accumulate
from typing import Any

from executors.printing import clipped
from executors.response import Coverage, Hit, Response
from planner.fields import LABEL_NAMES
from planner.times import in_zone
from retrieval.kinds.registry import KINDS

MOST_CHARACTERS = 16_000  # of all the hits together
_LABEL_LENGTH = 200
_METADATA_LENGTH = 1000
_NOTE_LENGTH = 300
_MOST_NOTES = 8
_NOT_FOUND = "memory does not seem to hold the answer; any hits are only the nearest records"


def search_result(response: Response, tz: tzinfo) -> str:
    hits = [_hit(hit, tz) for hit in response.hits]
    sizes = accumulate(len(as_json(hit)) + 1 for hit in hits)
    shown = max(sum(size <= MOST_CHARACTERS for size in sizes), 1)
    notes = [
        *[_NOT_FOUND] * (response.coverage is Coverage.NONE),
        *[f"{len(hits) - shown} more hits had no room: narrow the search"] * (shown < len(hits)),
        *response.notes,
        *(f"loosened from {each.before} to {each.after}" for each in response.relaxations),
    ]
    extras = {
        "truncated": response.truncated or shown < len(hits),
        "degraded": response.degraded and clipped(response.degraded, _NOTE_LENGTH),
        "notes": [clipped(note, _NOTE_LENGTH) for note in notes[:_MOST_NOTES]],
    }
    return as_json({"coverage": response.coverage, **_present(extras), "hits": hits[:shown]})


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _hit(hit: Hit, tz: tzinfo) -> dict[str, Any]:
    labels = {name: clipped(getattr(hit, name) or "", _LABEL_LENGTH) for name in LABEL_NAMES}
    metadata = KINDS.readable_metadata(hit.id, hit.metadata)
    too_large = len(as_json(metadata)) > _METADATA_LENGTH
    fields = {
        "id": hit.id,
        "time": hit.time and in_zone(hit.time, tz).isoformat(timespec="seconds"),
        **labels,
        "text": hit.passage,
        "metadata": "too large to show" if too_large else metadata,
        "excerpt": hit.passage.strip() != hit.text.strip(),
        "superseded": hit.superseded,
        "relaxed": hit.relaxed,
    }
    return _present(fields) | {"score": round(hit.score, 2)}


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
