"""Finds the passage of a long record that fits the question best."""

from array import array
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from executors.candidates import Candidates
from executors.text_cache import cached_by_text
from planner.text.passages import PASSAGE_BYTES, passage_spans
from planner.text.tokenizer import terms

_WORTH_OF_COSINE = 2  # beside the share of the question's words
_NONE = array("i")


class _PassageIndex(NamedTuple):
    spans: list[tuple[int, int]]
    holders: dict[str, "array[int]"]  # for each term, the passages that hold it


def best_passage(candidates: Candidates, at: int) -> str:
    text = candidates.record(at).text
    if len(text) <= PASSAGE_BYTES and len(text.encode(errors="replace")) <= PASSAGE_BYTES:
        return text.strip()
    spans, holders = _indexed(text)
    found = [holders.get(term, _NONE) for term in candidates.reading.terms]
    worths = candidates.importance.repeat(list(map(len, found)))
    fit = np.bincount(np.frombuffer(b"".join(found), np.intc), worths, len(spans)).astype(float)
    if (query := candidates.pool.query_vector) is not None:
        vectors = candidates.table.vectors.of(candidates.row_list[at])
        if len(vectors) == len(spans):
            fit += _WORTH_OF_COSINE * (vectors @ query)
    start, end = spans[fit.argmax()]
    return text[start:end].strip()


@cached_by_text
def _indexed(text: str) -> _PassageIndex:
    spans = passage_spans(text)
    holders: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
    for number, (start, end) in enumerate(spans):
        for term in set(terms(text[start:end])):
            holders[term].append(number)
    return _PassageIndex(spans, holders)
