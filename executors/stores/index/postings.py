"""BM25 over postings that grow and shrink record by record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from executors import bm25
from executors.found import TermStatistics
from executors.stores.index.growing import Growing

PAIR_BYTES = 8
_TERM_BYTES = 200  # a key, an empty bytearray and their place in the dict


class Postings:
    """Records are known by their slots, which count up from 0 and are never reused."""

    def __init__(self) -> None:
        # For each term, int32 pairs of slot and count. A bytearray grows in place.
        self._pairs: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._lengths = Growing(np.int32)
        self._records = 0
        self._total_length = 0

    @property
    def size(self) -> int:
        return self._total_length * PAIR_BYTES + len(self._pairs) * _TERM_BYTES

    def add(self, records: Sequence[Sequence[str]]) -> None:
        """Give the next slots to records with these terms."""
        first, lengths = len(self._lengths), np.fromiter(map(len, records), np.int64, len(records))
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        term_numbers = np.fromiter(map(numbers.__getitem__, chain.from_iterable(records)), np.int64)
        slots = np.repeat(np.arange(first, first + len(records)), lengths)
        keys, counts = np.unique(term_numbers << 32 | slots, return_counts=True)
        pairs = np.column_stack((keys & 0xFFFFFFFF, counts)).astype(np.int32).tobytes()
        bounds = (np.searchsorted(keys >> 32, np.arange(len(numbers) + 1)) * PAIR_BYTES).tolist()
        for number, term in enumerate(numbers):
            self._pairs[term] += pairs[bounds[number] : bounds[number + 1]]
        self._lengths.extend(lengths)
        self._records += len(records)
        self._total_length += int(lengths.sum())

    def remove(self, records: Mapping[int, Sequence[str]]) -> None:
        slots_by_term = defaultdict(list)
        for slot, terms in records.items():
            for term in set(terms):
                slots_by_term[term].append(slot)
            self._total_length -= len(terms)
        for term, slots in slots_by_term.items():
            pairs = self._read(term)
            if len(pairs) == len(slots):
                del self._pairs[term]
            else:
                kept = np.delete(pairs, np.searchsorted(pairs[:, 0], slots), axis=0)
                self._pairs[term] = bytearray(kept.tobytes())
        self._records -= len(records)

    def statistics(self, terms: Iterable[str]) -> TermStatistics:
        frequencies = {term: len(self._pairs.get(term, b"")) // PAIR_BYTES for term in terms}
        return TermStatistics(self._records, self._mean_length, frequencies)

    def scores(self, terms: Iterable[str]) -> NDArray[np.float32]:
        """The score of every slot; 0 where no term matches."""
        scores = np.zeros(len(self._lengths), np.float32)
        for term in dict.fromkeys(terms):
            if term in self._pairs:
                slots, counts = self._read(term).T
                earned = bm25.saturation(counts, self._lengths.values[slots], self._mean_length)
                scores[slots] += bm25.idf(len(slots), self._records) * earned
        return scores

    @property
    def _mean_length(self) -> float:
        return self._total_length / max(self._records, 1)

    def _read(self, term: str) -> NDArray[np.int32]:
        # A copy, because a bytearray cannot grow while an array looks into it.
        return np.frombuffer(bytes(self._pairs[term]), np.int32).reshape(-1, 2)
