"""The default summary: the most central and informative sentences of some records."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from executors.stores.rows import Row
from executors.vectors import unit_rows
from planner.facts.standing import standing_statements
from planner.roles import Roles
from planner.text.analysis import Trait, analyse
from planner.text.courtesy import COURTESY_TERMS
from planner.text.sentences import sentence_spans
from retrieval.embedding.models import Reads
from retrieval.kinds.vectors import matrix_of, mean_vectors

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

    @property
    def content(self) -> int:
        return len(self.terms) + self.informative_traits

    @property
    def asks(self) -> bool:
        return bool(self.traits & Trait.ENDS_ASKING)

    @property
    def is_personal(self) -> bool:
        """Whether it tells an assistant something, however briefly, beyond being polite."""
        courtesy = len(COURTESY_TERMS.intersection(self.terms))
        return self.content - courtesy >= _LEAST_CONTENT - 1 or any(standing_statements(self.text))


def central_sentences(
    rows: Sequence[Row], idf: Mapping[str, float], most: int, roles: Roles, reads: Reads | None
) -> EpisodeText:
    """Up to `most` distinct sentences, one on a line, in their order and with their speakers."""
    sentences = list(_sentences(rows, reads))
    mentions = Counter(term for each in sentences for term in each.terms)
    weights = {term: math.log1p(n) * idf.get(term, 1.0) for term, n in mentions.items()}
    chosen: set[int] = set()
    for tier in _tiers(sentences, roles):
        candidates = list({each.terms: each for each in tier}.values())
        chosen.update(map(id, _best(candidates, weights, most - len(chosen))))
    lines = [each for each in sentences if id(each) in chosen]
    return EpisodeText("\n".join(map(_line, lines)), frozenset(each.row.id for each in lines))


def _tiers(sentences: list[_Sentence], roles: Roles) -> list[list[_Sentence]]:
    """What may be quoted, the most wanted first.

    An assistant's advice is long and central, but it is what people said that nobody else knows.
    """
    automatic = {*roles.assistants, *roles.machines}
    people = [each for each in sentences if each.row.actor not in automatic]
    replies = [each for each in sentences if each.row.actor in roles.assistants]
    if len(people) in (0, len(sentences)):
        return [_statements(people or replies or sentences)]
    told = [each for each in people if not each.asks and each.is_personal]
    asked = [each for each in people if each.asks and each.terms]
    done = [each for each in replies if each.traits & Trait.TELLS_DEED and not each.asks]
    if not told:  # then the answers are all that the thread has to tell
        return [asked[:1], _statements(replies or people)]
    return [told, done, asked]


def _statements(sentences: list[_Sentence]) -> list[_Sentence]:
    statements = [each for each in sentences if not each.asks]
    return (
        [each for each in statements if each.content >= _LEAST_CONTENT] or statements or sentences
    )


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


def _sentences(rows: Sequence[Row], reads: Reads | None) -> Iterator[_Sentence]:
    for row, closeness in zip(rows, _closeness(rows, reads), strict=True):
        for start, end in sentence_spans(row.text):
            text = _quotable(row.text[start:end])
            found = analyse(text)
            yield _Sentence(row, text, tuple(dict.fromkeys(found.terms)), found.traits, closeness)


def _closeness(rows: Sequence[Row], reads: Reads | None) -> Iterable[float]:
    vectors = mean_vectors([matrix_of(row, reads) for row in rows])
    if vectors is None:
        return [1.0] * len(rows)
    return map(float, (vectors @ unit_rows(vectors.mean(axis=0))).clip(min=0) ** 2)


def _quotable(sentence: str) -> str:
    text = " ".join(sentence.split())
    return text if len(text) <= _LONGEST else text[:_LONGEST].rsplit(" ", 1)[0] + "…"


def _line(sentence: _Sentence) -> str:
    actor = sentence.row.actor
    return f"{_quotable(actor)}: {sentence.text}" if actor else sentence.text
