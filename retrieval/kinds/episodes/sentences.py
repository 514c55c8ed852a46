"""The default summary: the sentences that are most central to some records, and tell most."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from executors.stores.rows import Row
from executors.vectors import unit_rows
from planner.text.analysis import Trait, analyse
from retrieval.kinds.vectors import mean_vectors

_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[DMS][rst])(?<!\bMrs)(?<!\bvs)(?<!\be\.g)(?<!\bi\.e)[.!?]["')\]”’]?\s+"""
    r"|[。！？]|\n"
)
_LONGEST = 400  # characters of a sentence that are quoted
_LEAST_CONTENT = 3  # terms and things told; "Sounds good!" has two
_TELLING = (
    Trait.TELLS_DEED | Trait.TELLS_TIME | Trait.TELLS_NAME | Trait.TELLS_NUMBER | Trait.TELLS_CHANGE
)
_TELLING_BONUS = 0.5  # for each of those
_REPEAT_DISCOUNT = 0.3  # on a word that the summary already has
_RECORD_DISCOUNT = 0.6  # on a record that it already quotes


class EpisodeText(NamedTuple):
    text: str
    quoted: frozenset[str] = frozenset()  # ids of records


class _Sentence(NamedTuple):
    row: Row
    text: str
    terms: tuple[str, ...]  # distinct
    traits: int
    closeness: float  # of its record to the others, in meaning

    @property
    def tells(self) -> int:
        return (self.traits & _TELLING.value).bit_count()


def central_sentences(rows: Sequence[Row], rarity: Mapping[str, float], most: int) -> EpisodeText:
    """A line for each, in their order and with their speakers. None is quoted twice."""
    sentences = list(_sentences(rows))
    statements = [each for each in sentences if not each.traits & Trait.ENDS_ASKING]
    substantial = [each for each in statements if len(each.terms) + each.tells >= _LEAST_CONTENT]
    candidates = list({s.terms: s for s in substantial or statements or sentences}.values())
    mentions = Counter(term for each in sentences for term in each.terms)
    weights = {term: math.log1p(n) * rarity.get(term, 1.0) for term, n in mentions.items()}
    chosen = {id(each) for each in _best(candidates, weights, most)}
    lines = [each for each in sentences if id(each) in chosen]
    return EpisodeText("\n".join(map(_line, lines)), frozenset(each.row.id for each in lines))


def _best(candidates: list[_Sentence], weights: dict[str, float], most: int) -> Iterator[_Sentence]:
    quotes: Counter[str] = Counter()

    def worth(sentence: _Sentence) -> float:
        words = sum(weights[term] for term in sentence.terms) / math.sqrt(len(sentence.terms) or 1)
        telling = 1 + _TELLING_BONUS * sentence.tells
        return words * telling * sentence.closeness * _RECORD_DISCOUNT ** quotes[sentence.row.id]

    for _ in range(min(most, len(candidates))):
        best = candidates.pop(int(np.argmax([worth(each) for each in candidates])))
        quotes[best.row.id] += 1
        weights.update({term: weights[term] * _REPEAT_DISCOUNT for term in best.terms})
        yield best


def _sentences(rows: Sequence[Row]) -> Iterator[_Sentence]:
    for row, closeness in zip(rows, _closeness(rows), strict=True):
        for text in filter(None, map(_quotable, _split(row.text))):
            terms, traits, _ = analyse(text)
            yield _Sentence(row, text, tuple(dict.fromkeys(terms)), traits, closeness)


def _closeness(rows: Sequence[Row]) -> Iterable[float]:
    vectors = mean_vectors([row.matrix() for row in rows])
    if vectors is None:
        return [1.0] * len(rows)
    return map(float, (vectors @ unit_rows(vectors.mean(axis=0))).clip(min=0) ** 2)


def _split(text: str) -> Iterator[str]:
    start = 0
    for end in _SENTENCE_END.finditer(text):
        yield text[start : end.end()]
        start = end.end()
    yield text[start:]


def _quotable(sentence: str) -> str:
    text = " ".join(sentence.split())
    return text if len(text) <= _LONGEST else text[:_LONGEST].rsplit(" ", 1)[0] + "…"


def _line(sentence: _Sentence) -> str:
    actor = sentence.row.actor
    return f"{_quotable(actor)}: {sentence.text}" if actor else sentence.text
