"""Tells a record about the asker from one about a relative or a friend.

"My brother's birthday is in May" has every word of "when is my birthday?", and does not answer it.
"""

from itertools import pairwise

import numpy as np

from executors.arrays import Mask
from executors.candidates import Candidates
from executors.text_cache import cached_by_text
from planner.facts.people import ASKER, ASKERS, RELATIONS, first_term, is_of_another
from planner.question.voice import Voice
from planner.text.sentences import sentence_spans
from planner.text.tokenizer import split_words, terms

_LEAST_SHARE = 0.4  # a weaker match would not be mistaken for the answer
_LONGEST_TEXT = 2000  # characters; a longer record is about many people


def about_someone_else(candidates: Candidates) -> Mask:
    """The candidates that use the question's words only of people whom it does not mention."""
    reading, others = candidates.reading, np.zeros(len(candidates), bool)
    if (
        reading.voice is not Voice.ASKER
        or reading.actors
        or not RELATIONS.isdisjoint(reading.terms)
    ):
        return others
    bare = split_words(candidates.plan.request.question).bare
    if "who" in bare[:1] and "i" not in bare:  # someone else is the answer
        return others
    asked, owned = set(reading.terms), owned_terms(candidates)
    askers = ASKER | {word for name in reading.speakers for word in split_words(name).bare}
    for at in np.flatnonzero(
        (candidates.share >= _LEAST_SHARE) & ~candidates.by_assistant
    ).tolist():
        if len(text := candidates.record(at).text) <= _LONGEST_TEXT:
            verdicts = {
                is_of_another(sentence, stems, asked, owned, askers)
                for sentence, stems in _stemmed_sentences(text)
                if not asked.isdisjoint(stems)
            }
            others[at] = verdicts == {True}
    return others


def owned_terms(candidates: Candidates) -> set[str]:
    """The terms of the words that follow "my" or "our" in the question."""
    bare = split_words(candidates.plan.request.question).bare
    return {term for word, noun in pairwise(bare) if word in ASKERS for term in terms(noun)}


@cached_by_text
def _stemmed_sentences(text: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each sentence, with the first term of each of its words, or "" for a word that has none."""
    sentences = (text[start:end] for start, end in sentence_spans(text))
    return tuple((each, tuple(map(first_term, split_words(each).bare))) for each in sentences)
