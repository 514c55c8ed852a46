"""An inverted index from terms to rows, and BM25 over it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, chain, count, filterfalse, pairwise, repeat
from typing import NamedTuple

import numpy as np

from executors import bm25
from executors.arrays import Floats, Integers, Mask

# A record's length rides along, which saves looking it up. Larger numbers are cut to the most.
_POSTING = np.dtype([("row", "<i4"), ("count", "<u2"), ("length", "<u2")])
_MOST = np.iinfo(np.uint16).max
POSTING_BYTES = _POSTING.itemsize
_TERM_BYTES = 200  # a key, an empty bytearray and their place in the dict
_OPENING = 2  # characters


class Subset(NamedTuple):
    """Some of the rows, to be scored as if there were no others."""

    mask: Mask
    records: int
    total_length: int


class Postings:
    """Rows count up from 0 and are never reused. Only `search` may not run beside a write."""

    def __init__(self) -> None:
        self._lists: defaultdict[str, bytearray] = defaultdict(bytearray)  # it grows in place
        self._by_opening: defaultdict[str, list[str]] = defaultdict(list)  # the longer terms
        self._rows = 0
        self._records = 0
        self._total_length = 0

    @property
    def size(self) -> int:
        return self._total_length * POSTING_BYTES + len(self._lists) * _TERM_BYTES

    def add(self, records: Sequence[str]) -> Integers:
        """Give the next rows to records with these space-separated terms. Return their lengths."""
        lengths = np.fromiter(map(str.count, records, repeat(" ")), np.int64, len(records))
        lengths += np.fromiter(map(bool, records), bool, len(records))
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        # A few records' terms at a time, which then are freed while still in the CPU's cache.
        parts = (" ".join(records[at : at + 64]).split() for at in range(0, len(records), 64))
        term_numbers = np.fromiter(map(numbers.__getitem__, chain.from_iterable(parts)), np.int64)
        owners = np.arange(len(records)).repeat(lengths)
        keys, counts = np.unique(term_numbers << 32 | owners, return_counts=True)
        owners = keys & 0xFFFFFFFF
        postings = np.empty(len(keys), _POSTING)
        postings["row"] = self._rows + owners
        postings["count"] = np.minimum(counts, _MOST)
        postings["length"] = np.minimum(lengths, _MOST)[owners]
        packed = postings.tobytes()
        bounds = ((keys >> 32).searchsorted(np.arange(len(numbers) + 1)) * POSTING_BYTES).tolist()
        for term in filterfalse(self._lists.__contains__, numbers):
            if len(term) > _OPENING:
                self._by_opening[term[:_OPENING]].append(term)
        for term, start, end in zip(numbers, bounds, bounds[1:], strict=False):
            self._lists[term] += packed[start:end]
        self._rows += len(records)
        self._records += len(records)
        self._total_length += len(term_numbers)
        return lengths

    def remove(self, records: Mapping[int, Sequence[str]]) -> None:
        rows_by_term = defaultdict(list)
        for row, terms in records.items():
            for term in set(terms):
                rows_by_term[term].append(row)
            self._total_length -= len(terms)
        for term, rows in rows_by_term.items():
            postings = np.frombuffer(self._lists[term], _POSTING)
            if len(postings) == len(rows):
                del self._lists[term]
            else:
                kept = np.delete(postings.view(np.int64), postings["row"].searchsorted(rows))
                self._lists[term] = bytearray(kept.tobytes())
        for opening in {term[:_OPENING] for term in rows_by_term if term not in self._lists}:
            if left := list(filter(self._lists.__contains__, self._by_opening.get(opening, ()))):
                self._by_opening[opening] = left
            else:
                self._by_opening.pop(opening, None)
        self._records -= len(records)

    def known(self, terms: Iterable[str]) -> set[str]:
        """The terms that some row holds."""
        return set(filter(self._lists.__contains__, terms))

    def starting_with(self, starts: tuple[str, ...]) -> list[str]:
        """The terms that begin with one of these, which have three characters or more."""
        groups = (self._by_opening.get(each, ()) for each in {s[:_OPENING] for s in starts})
        return [term for term in chain(*groups) if term.startswith(starts)]

    def holders(self, term: str, allowed: Mask) -> Integers:
        """The allowed rows that hold the term."""
        rows = np.frombuffer(bytes(self._lists.get(term, b"")), _POSTING)["row"]
        rows = rows[rows < len(allowed)]
        return np.asarray(rows[allowed[rows]])

    def counts(self, terms: Sequence[str], rows: Integers) -> Floats:
        """How often each of `rows` holds each term, with a line of the matrix for each term."""
        lists = [bytes(self._lists.get(term, b"")) for term in terms]  # copies cannot grow
        postings = np.frombuffer(b"".join(lists), _POSTING)
        # Each row's column, from 1. The spare last entry stands for rows that are being added.
        column_of = np.zeros(self._rows + 1, np.int32)
        column_of[rows] = np.arange(1, len(rows) + 1, dtype=np.int32)
        columns = column_of.take(postings["row"], mode="clip")
        found = (columns > 0).nonzero()[0]
        ends = np.array(list(accumulate(map(len, lists)))) // POSTING_BYTES
        counts = np.zeros((len(terms), len(rows)))
        counts[ends.searchsorted(found, "right"), columns[found] - 1] = postings["count"][found]
        return counts

    def search(
        self, queries: Sequence[Sequence[str]], subset: Subset | None = None
    ) -> tuple[list[Floats], bm25.TermStatistics]:
        """For each list of distinct terms, the BM25 score of every row: 0 where none matches."""
        terms = list(chain(*queries))
        lists = list(map(self._lists.get, terms, repeat(b"")))
        frequencies = [len(each) // POSTING_BYTES for each in lists]
        postings = np.frombuffer(b"".join(lists), _POSTING)
        records, total_length = self._records, self._total_length
        if subset:
            kept = subset.mask.take(postings["row"]).nonzero()[0]
            ends = kept.searchsorted([0, *accumulate(frequencies)]).tolist()
            postings, frequencies = postings.take(kept), [b - a for a, b in pairwise(ends)]
            records, total_length = subset.records, subset.total_length
        mean_length = total_length / max(records, 1)
        earned = bm25.saturation(
            postings["count"].astype(np.float32), postings["length"].astype(np.float32), mean_length
        )
        idf = list(map(bm25.idf, frequencies, repeat(records)))
        earned *= np.array(idf, np.float32).repeat(frequencies)
        rows, starts = postings["row"].astype(np.intp), [0, *accumulate(frequencies)]
        scores: list[Floats] = []
        for first, last in pairwise([0, *accumulate(map(len, queries))]):
            own = slice(starts[first], starts[last])
            scores.append(np.zeros(self._rows, np.float32))
            np.add.at(scores[-1], rows[own], earned[own])
        by_term = dict(zip(terms, frequencies, strict=True))
        return scores, bm25.TermStatistics(records, mean_length, by_term)
