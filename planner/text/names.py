"""Finds the names and titles that a text mentions."""

import re

from planner.text.english import STOP_WORDS, TIME_WORDS, word_set
from planner.text.tokenizer import Word, fold, identifier, words

_LONGEST_TITLE = 10  # words
_QUALIFIER = re.compile(r"\([^()]*\)\s*$")
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_PARTICLES = word_set("of the de del der di da du la le van von al bin")
_CALENDAR = TIME_WORDS | word_set("""
    january february march april june july august september october november december
""")


def title_key(title: str) -> str:
    """The form in which a title is looked up: "Alien (film)" and "ALIEN" share one."""
    return plain_words(_QUALIFIER.sub("", title) or title)


def plain_words(text: str) -> str:
    return " ".join(_ALPHANUMERIC.findall(fold(text)))


def title_candidates(text: str, *, capitalised: bool) -> list[str]:
    """The key of every run of words in `text` that could be a title."""
    raw = _ALPHANUMERIC.findall(text)
    folded = [fold(word) for word in raw]
    keys = []
    for start, first in enumerate(raw):
        if capitalised and first[0].islower():
            continue
        key = ""
        for word in folded[start : start + _LONGEST_TITLE]:
            key = f"{key} {word}" if key else word
            if key not in STOP_WORDS:
                keys.append(key)
    return list(dict.fromkeys(keys))


def names(text: str) -> list[str]:
    """Runs of capitalised words, and identifiers, in order and without repeats."""
    spans: list[list[int]] = []
    run_end = None  # where the run ends so far, while more words may join it
    for word in words(text):
        adjoins = run_end is not None and text[run_end : word.start] == " "
        if _is_name(word):
            if adjoins:
                spans[-1][1] = word.end
            else:
                spans.append([word.start, word.end])
        elif not (adjoins and word.folded in _PARTICLES):
            run_end = None
            continue
        run_end = word.end if word.bare == word.folded else None  # a possessive ends a name
    return list(dict.fromkeys([text[start:end] for start, end in spans]))


def _is_name(word: Word) -> bool:
    if word.capitalised:
        return word.bare not in STOP_WORDS and word.bare not in _CALENDAR and "n't" not in word.bare
    return word.raw[0].isalpha() and identifier(word.folded) is not None
