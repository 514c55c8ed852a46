"""Collects fingerprints and term frequencies in one scan of a tenant's threads."""

import math
from collections import Counter
from collections.abc import Iterable

from executors.stores.rows import Row
from planner.text.tokenizer import terms
from retrieval.kinds.episodes.stored import (
    THREADS,
    Citation,
    fingerprint,
    id_for,
    joint_fingerprint,
    thread_of,
)


class ThreadSurvey:
    def __init__(self) -> None:
        self.threads: dict[str, dict[str, str]] = {}  # thread -> record id -> fingerprint
        self._frequencies: Counter[str] = Counter()
        self._actors: set[str] = set()

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            if thread := thread_of(row):
                self.threads.setdefault(thread, {})[row.id] = fingerprint(row)
                self._frequencies.update(set(row.terms.split()))
                self._actors.add(row.actor or "")

    def idf(self) -> dict[str, float]:
        """Each term's inverse document frequency. Speakers' names get 0: they are not a topic."""
        records = sum(map(len, self.threads.values()))
        idf = {term: math.log1p(records / n) for term, n in self._frequencies.items()}
        return idf | {term: 0.0 for actor in self._actors for term in terms(actor)}

    def compare(self, episodes: Iterable[Row]) -> tuple[list[str], list[Row]]:
        """The threads that need a new episode, and the episodes that are not up to date."""
        outdated = {row.id: row for row in episodes}
        waiting = []
        for thread, records in self.threads.items():
            old = outdated.get(id_for(THREADS, thread))
            if old and Citation.of(old).fingerprint == joint_fingerprint(records.values()):
                del outdated[old.id]
            else:
                waiting.append(thread)
        return waiting, list(outdated.values())
