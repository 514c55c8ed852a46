"""Says why a hit is there, and which of its passages fits the question."""

import numpy as np

from executors.found import Entry
from executors.stages.matching import Matches
from executors.stages.standing import Standing
from planner.text.passages import passages
from planner.text.tokenizer import terms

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


def reasons(standing: Standing, rows: list[int]) -> list[list[str]]:
    matches, features = standing.matches, standing.fused.features
    reading, at = matches.plan.reading, np.array(rows, np.intp)
    held, involved = matches.held[at].tolist(), matches.involved[at].tolist()
    cosines = [0] * len(rows) if matches.cosines is None else matches.cosines[at].tolist()
    mentions = [
        (wording, (features[name][at] >= least).tolist())
        for name, (least, wording) in _MENTIONS.items()
        if name in features
    ]
    tables = (standing.fused.paths, standing.fused.ways, standing.timed.reasons)
    found = []
    for place, row in enumerate(rows):
        why, actor = [], matches.actors[row]
        pairs = zip(reading.spellings, held[place], strict=True)
        if words := [word if has == 1 else f"{word} (reworded)" for word, has in pairs if has]:
            why.append(f"words: {', '.join(dict.fromkeys(words))}")
        if cosines[place] >= _CLOSE_IN_MEANING:
            why.append(f"close in meaning ({cosines[place]:.2f})")
        if involved[place]:
            why.append(f"by {actor}" if actor in reading.actors else "about someone named")
        why += [wording for wording, applies in mentions if applies[place]]
        why += [table[row] for table in tables if row in table]
        found.append([*why, "scored by the reranker"] if standing.reranked else why)
    return found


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
