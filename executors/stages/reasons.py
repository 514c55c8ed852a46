"""Says why a hit is there, and which of its passages fits the question."""

from collections.abc import Iterator

import numpy as np

from executors.found import Entry
from executors.stages.matching import Matches
from executors.stages.standing import Standing
from planner.passages import passages
from planner.text import terms

# The least value of a feature that is worth a mention, and the words for it.
_MENTIONS = {
    "identifier": (0.01, "exact identifier"),
    "title": (0.01, "its title is in the question"),
    "thread": (1, "in the thread named"),
    "in_window": (1, "in the time asked about"),
    "own_date": (0.5, "its words date it to the time asked about"),
    "answers_match": (0.5, "answers a matching question"),
    "completes_match": (0.3, "follows a match"),
    "before_match": (0.5, "precedes a match"),
    "preferred": (1, "preferred"),
    "asked_kind": (0.01, "of a kind asked for"),
    "counted": (1, "counts as a match"),
}
_CLOSE_IN_MEANING = 0.25


def reasons(standing: Standing, row: int) -> Iterator[str]:
    matches, features = standing.matches, standing.fused.features
    reading, entry = matches.plan.reading, matches.entries[row]
    held = zip(reading.spellings, matches.held[row].tolist(), strict=True)
    if words := dict.fromkeys(
        word if has == 1 else f"{word} (reworded)" for word, has in held if has
    ):
        yield f"words: {', '.join(words)}"
    if matches.cosines is not None and matches.cosines[row] >= _CLOSE_IN_MEANING:
        yield f"close in meaning ({matches.cosines[row]:.2f})"
    if "actor" in features and features["actor"][row]:
        yield f"by {entry.actor}" if entry.actor in reading.actors else "about someone named"
    for name, (least, wording) in _MENTIONS.items():
        if name in features and features[name][row] >= least:
            yield wording
    for table in (standing.fused.paths, standing.timed.reasons):
        if row in table:
            yield table[row]
    if standing.reranked:
        yield "scored by the reranker"


def best_passage(matches: Matches, entry: Entry) -> str:
    parts = passages(entry.text)
    if len(parts) == 1:
        return parts[0]
    wanted = matches.plan.reading.terms
    held = [[term in found for term in wanted] for found in (set(terms(part)) for part in parts)]
    fit = np.array(held, float) @ matches.importance
    query = matches.pool.query_vector
    if query is not None and entry.vectors is not None and len(entry.vectors) == len(parts):
        fit += 2 * (entry.vectors @ query)
    return parts[int(fit.argmax())]
