"""Tells a record about the asker from one about a relative or a friend.

"My brother's birthday is in May" has every word of "when is my birthday?", and does not answer it.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from executors.arrays import Mask
from executors.candidates import Candidates
from executors.text_cache import cached_by_text
from planner.question.voice import Voice
from planner.text.english import STOP_WORDS, TIME_WORDS, word_set
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import split_words, terms, token_terms

_LEAST_SHARE = 0.4  # a weaker match would not be mistaken for the answer
_LONGEST_TEXT = 2000  # characters; a longer record is about many people

_ASKER = word_set("i me we us user")
_ASKERS = word_set("my our user")
_THIRD_PERSON = word_set("he she")
_THEIRS = word_set("his her their")
_RELATIONS = frozenset(
    terms("""
    brother sister sibling mother mum mom father dad parent son daughter child kid baby wife husband
    partner spouse boyfriend girlfriend fiance fiancee aunt uncle cousin niece nephew grandmother
    grandfather grandma grandpa grandson granddaughter friend neighbour neighbor colleague coworker
    boss manager flatmate roommate
""")
)
_NO_NAMES = STOP_WORDS | TIME_WORDS | word_set("let day night morning evening still always never")
_LINKING_VERBS = word_set("is was has")
_POSSESSIVE = re.compile(r"['’]s$")


def about_someone_else(candidates: Candidates) -> Mask:
    """The candidates that use the question's words only of people whom it does not mention."""
    reading, others = candidates.reading, np.zeros(len(candidates), bool)
    if (
        reading.voice is not Voice.ASKER
        or reading.actors
        or not _RELATIONS.isdisjoint(reading.terms)
    ):
        return others
    bare = split_words(candidates.plan.request.question).bare
    if "who" in bare[:1] and "i" not in bare:  # someone else is the answer
        return others
    asked, owned = set(reading.terms), owned_terms(candidates)
    askers = _ASKER | {word for name in reading.speakers for word in split_words(name).bare}
    for at in np.flatnonzero(
        (candidates.share >= _LEAST_SHARE) & ~candidates.by_assistant
    ).tolist():
        if len(text := candidates.record(at).text) <= _LONGEST_TEXT:
            verdicts = {
                _is_of_another(sentence, stems, asked, owned, askers)
                for sentence, stems in _stemmed_sentences(text)
                if not asked.isdisjoint(stems)
            }
            others[at] = verdicts == {True}
    return others


def owned_terms(candidates: Candidates) -> set[str]:
    """The terms of the words that follow "my" or "our" in the question."""
    bare = split_words(candidates.plan.request.question).bare
    return {term for word, noun in pairwise(bare) if word in _ASKERS for term in terms(noun)}


@cached_by_text
def _stemmed_sentences(text: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each sentence, with the first term of each of its words, or "" for a word that has none."""
    sentences = (text[start:end] for start, end in sentence_spans(text))
    return tuple((each, tuple(map(_stem, split_words(each).bare))) for each in sentences)


def _stem(word: str) -> str:
    return found[0] if (found := token_terms(word)) else ""


def _is_of_another(
    sentence: str, stems: Sequence[str], asked: set[str], owned: set[str], askers: Collection[str]
) -> bool:
    """For a sentence with some of the question's terms. `owned` follow a "my" in the question."""
    _, raw, folded, bare = split_words(sentence)

    def is_another(at: int) -> bool:
        word = bare[at]
        is_name = raw[at][0].isupper() and word not in _NO_NAMES and not word.endswith("ly")
        is_person = word in _THIRD_PERSON or stems[at] in _RELATIONS or is_name
        return is_person and word not in askers and stems[at] not in asked

    def owner_is_another(at: int) -> bool | None:
        """From the nearest possessive, with an adjective between at most. None if there is none."""
        for before in range(at - 1, max(at - 3, -1), -1):
            if bare[before] in _ASKERS:
                return False
            if bare[before] in _THEIRS or _POSSESSIVE.search(folded[before]):
                return bare[before] in _THEIRS or is_another(before)
        return None

    if owners := {owner_is_another(at) for at, stem in enumerate(stems) if stem in owned} - {None}:
        return all(owners)
    if any(word in askers for word in bare):
        return False
    # The subject stands before the first of the question's terms: "Tom is allergic".
    first = next(at for at, stem in enumerate(stems) if stem in asked)
    if any(bare[at] in _THIRD_PERSON or stems[at] in _RELATIONS for at in range(first)):
        return True
    is_clause = first == 1 or (first == 2 and bare[1] in _LINKING_VERBS)
    is_verb = first == 2 or (first == 1 and bare[1] != stems[1])  # "Tom lives", not "Leeds flat"
    return is_clause and is_verb and not owned and is_another(0)
