"""The default summary: the most central and informative sentences of some records."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from executors.stores.rows import Row
from executors.vectors import unit_rows
from planner.text.analysis import Trait, analyse
from planner.text.sentences import sentence_spans
from retrieval.kinds.vectors import mean_vectors

_LONGEST = 400  # characters of a sentence that are quoted
_LEAST_CONTENT = 3  # terms plus informative traits; "Sounds good!" has two
_INFORMATIVE = (
    Trait.TELLS_DEED | Trait.TELLS_TIME | Trait.TELLS_NAME | Trait.TELLS_NUMBER | Trait.TELLS_CHANGE
)
_INFORMATIVE_BONUS = 0.5  # for each of these traits
_REPEAT_DISCOUNT = 0.3  # on a term that the summary already has
_RECORD_DISCOUNT = 0.6  # on a record that the summary already quotes


class EpisodeText(NamedTuple):
    text: str
    quoted: frozenset[str] = frozenset()  # ids of records


class _Sentence(NamedTuple):
    row: Row
    text: str
    terms: tuple[str, ...]  # distinct
    traits: int
    closeness: float  # of its record's vector to the mean of all the records'

    @property
    def informative_traits(self) -> int:
        return (self.traits & _INFORMATIVE.value).bit_count()


def central_sentences(rows: Sequence[Row], idf: Mapping[str, float], most: int) -> EpisodeText:
    """Up to `most` distinct sentences, one on a line, in their order and with their speakers."""
    sentences = list(_sentences(rows))
    statements = [each for each in sentences if not each.traits & Trait.ENDS_ASKING]
    substantial = [
        each for each in statements if len(each.terms) + each.informative_traits >= _LEAST_CONTENT
    ]
    candidates = list({s.terms: s for s in substantial or statements or sentences}.values())
    mentions = Counter(term for each in sentences for term in each.terms)
    weights = {term: math.log1p(n) * idf.get(term, 1.0) for term, n in mentions.items()}
    chosen = {id(each) for each in _best(candidates, weights, most)}
    lines = [each for each in sentences if id(each) in chosen]
    return EpisodeText("\n".join(map(_line, lines)), frozenset(each.row.id for each in lines))


def _best(candidates: list[_Sentence], weights: dict[str, float], most: int) -> Iterator[_Sentence]:
    quotes: Counter[str] = Counter()

    def score(sentence: _Sentence) -> float:
        words = sum(weights[term] for term in sentence.terms) / math.sqrt(len(sentence.terms) or 1)
        bonus = 1 + _INFORMATIVE_BONUS * sentence.informative_traits
        return words * bonus * sentence.closeness * _RECORD_DISCOUNT ** quotes[sentence.row.id]

    for _ in range(min(most, len(candidates))):
        best = candidates.pop(int(np.argmax([score(each) for each in candidates])))
        quotes[best.row.id] += 1
        weights.update({term: weights[term] * _REPEAT_DISCOUNT for term in best.terms})
        yield best


def _sentences(rows: Sequence[Row]) -> Iterator[_Sentence]:
    for row, closeness in zip(rows, _closeness(rows), strict=True):
        for start, end in sentence_spans(row.text):
            text = _quotable(row.text[start:end])
            terms, traits, _ = analyse(text)
            yield _Sentence(row, text, tuple(dict.fromkeys(terms)), traits, closeness)


def _closeness(rows: Sequence[Row]) -> Iterable[float]:
    vectors = mean_vectors([row.matrix() for row in rows])
    if vectors is None:
        return [1.0] * len(rows)
    return map(float, (vectors @ unit_rows(vectors.mean(axis=0))).clip(min=0) ** 2)


def _quotable(sentence: str) -> str:
    text = " ".join(sentence.split())
    return text if len(text) <= _LONGEST else text[:_LONGEST].rsplit(" ", 1)[0] + "…"


def _line(sentence: _Sentence) -> str:
    actor = sentence.row.actor
    return f"{_quotable(actor)}: {sentence.text}" if actor else sentence.text
