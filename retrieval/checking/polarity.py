"""Finds where a sentence denies what its evidence affirms, or the reverse. For English."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from executors.response import Hit
from planner.text.english import NEGATIONS, word_set
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import split_words, terms, token_terms

_CONJUNCTIONS = word_set("and but although though because whereas while so which who")
_SUBJECTS = word_set("i you he she it we they there my your his her our their the")
_BREAK = re.compile(r"[;:()—–\n]| - ")


class _Clause(NamedTuple):
    words: dict[str, str]  # by term
    denied: frozenset[str]  # the terms that its negation governs
    negation: str


class _Statement(NamedTuple):
    terms: frozenset[str]
    denied: frozenset[str]


def opposed_words(sentence: str, hits: Sequence[Hit]) -> list[str]:
    """The sentence's negations that the hits lack, and its words that they negate.

    Each clause is compared with the hits' sentences that share the most words with it.
    """
    statements = [statement for hit in hits for statement in _statements(hit)]
    whole, opposed = set(terms(sentence)), []
    for words, denied, negation in _clauses(sentence):
        fits = [(len(words.keys() & x.terms), len(whole & x.terms)) for x in statements]
        best = max(fits, default=(0, 0))
        for statement, fit in zip(statements, fits, strict=True):
            if fit != best or not fit[0]:
                continue
            theirs = [word for term, word in words.items() if term in statement.denied]
            if denied & statement.terms and not theirs:
                opposed.append(negation)
            elif not denied and 2 * fit[0] >= len(words):
                opposed += theirs
    return opposed


def _statements(hit: Hit) -> Iterator[_Statement]:
    labels = terms("\n".join((hit.actor or "", hit.title or "", *hit.keywords)))
    for start, end in sentence_spans(hit.passage):
        if not (sentence := hit.passage[start:end]).endswith("?"):
            clauses = list(_clauses(sentence))
            said = frozenset(term for each in clauses for term in each.words)
            affirmed = {term for each in clauses for term in each.words.keys() - each.denied}
            yield _Statement(said.union(labels), said - affirmed)


def _clauses(sentence: str) -> Iterator[_Clause]:
    """A negation governs the rest of its clause or, if it comes last, all of it."""
    for clause in _clause_words(sentence):
        words: dict[str, str] = {}
        denied: set[str] = set()
        negation = ""
        for (raw, word), (_, after) in zip(clause, [*clause[1:], ("", "")], strict=True):
            if _negates(word) and after not in ("only", "just"):
                negation = negation or raw
            else:
                words |= dict.fromkeys(token_terms(word), raw)
                denied.update(token_terms(word) if negation else ())
        yield _Clause(words, frozenset(denied or words if negation else ()), negation)


def _clause_words(sentence: str) -> Iterator[list[tuple[str, str]]]:
    """Each word as written and folded. The commas of a list do not end a clause."""
    pieces, raws, _, bares = split_words(sentence)
    clause: list[tuple[str, str]] = []
    for gap, raw, word in zip(pieces[:-1:2], raws, bares, strict=True):
        after_no = bool(clause) and clause[-1][1] == "no"
        at_comma = "," in gap and (after_no or word in _SUBJECTS or _negates(word))
        if at_comma or word in _CONJUNCTIONS or _BREAK.search(gap):
            yield clause
            clause = []
        clause.append((raw, word))
    yield clause


def _negates(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't")
