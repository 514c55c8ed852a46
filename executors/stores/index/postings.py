"""BM25 over postings that grow and shrink record by record."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from executors import bm25
from executors.found import TermStatistics

# A record's length rides along, which saves looking it up. Larger numbers are cut to the most.
_POSTING = np.dtype([("slot", "<i4"), ("count", "<u2"), ("length", "<u2")])
_MOST = np.iinfo(np.uint16).max
POSTING_BYTES = _POSTING.itemsize
_TERM_BYTES = 200  # a key, an empty bytearray and their place in the dict


class Postings:
    """Records are known by their slots, which count up from 0 and are never reused."""

    def __init__(self) -> None:
        self._lists: defaultdict[str, bytearray] = defaultdict(bytearray)  # it grows in place
        self._slots = 0
        self._records = 0
        self._total_length = 0

    @property
    def size(self) -> int:
        return self._total_length * POSTING_BYTES + len(self._lists) * _TERM_BYTES

    def add(self, records: Sequence[str]) -> None:
        """Give the next slots to records with these terms, which are separated by spaces."""
        lengths = np.array([terms.count(" ") + 1 if terms else 0 for terms in records], np.int64)
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        # A few records' terms at a time, which then are freed while still in the CPU's cache.
        parts = (" ".join(records[at : at + 64]).split() for at in range(0, len(records), 64))
        term_numbers = np.fromiter(map(numbers.__getitem__, chain.from_iterable(parts)), np.int64)
        owners = np.arange(len(records)).repeat(lengths)
        keys, counts = np.unique(term_numbers << 32 | owners, return_counts=True)
        owners = keys & 0xFFFFFFFF
        postings = np.empty(len(keys), _POSTING)
        postings["slot"] = self._slots + owners
        postings["count"] = np.minimum(counts, _MOST)
        postings["length"] = np.minimum(lengths, _MOST)[owners]
        packed = postings.tobytes()
        bounds = ((keys >> 32).searchsorted(np.arange(len(numbers) + 1)) * POSTING_BYTES).tolist()
        for term, start, end in zip(numbers, bounds, bounds[1:], strict=False):
            self._lists[term] += packed[start:end]
        self._slots += len(records)
        self._records += len(records)
        self._total_length += len(term_numbers)

    def remove(self, records: Mapping[int, Sequence[str]]) -> None:
        slots_by_term = defaultdict(list)
        for slot, terms in records.items():
            for term in set(terms):
                slots_by_term[term].append(slot)
            self._total_length -= len(terms)
        for term, slots in slots_by_term.items():
            postings = np.frombuffer(self._lists.pop(term), _POSTING)
            if len(postings) > len(slots):
                kept = np.delete(postings.view(np.int64), postings["slot"].searchsorted(slots))
                self._lists[term] = bytearray(kept.tobytes())
        self._records -= len(records)

    def statistics(self, terms: Iterable[str]) -> TermStatistics:
        frequencies = {term: len(self._lists.get(term, b"")) // POSTING_BYTES for term in terms}
        return TermStatistics(self._records, self._mean_length, frequencies)

    def scores(self, terms: Iterable[str]) -> NDArray[np.float32]:
        """The score of every slot; 0 where no term matches."""
        lists = [self._lists[term] for term in dict.fromkeys(terms) if term in self._lists]
        frequencies = [len(each) // POSTING_BYTES for each in lists]
        postings = np.frombuffer(b"".join(lists), _POSTING)
        earned = bm25.saturation(
            postings["count"].astype(np.float32),
            postings["length"].astype(np.float32),
            self._mean_length,
        )
        earned *= np.array([bm25.idf(n, self._records) for n in frequencies], np.float32).repeat(
            frequencies
        )
        scores = np.zeros(self._slots, np.float32)
        np.add.at(scores, postings["slot"].astype(np.intp), earned)
        return scores

    @property
    def _mean_length(self) -> float:
        return self._total_length / max(self._records, 1)
