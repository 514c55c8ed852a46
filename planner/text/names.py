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
    runs: list[list[Word]] = []
    previous_end = None
    for word in words(text):
        adjoins = previous_end is not None and text[previous_end : word.start] == " "
        if _is_name(word) or (adjoins and word.folded in _PARTICLES):
            if not adjoins:
                runs.append([])
            runs[-1].append(word)
            previous_end = word.end if word.bare == word.folded else None
        else:
            previous_end = None
    last_words = (next(word for word in reversed(run) if _is_name(word)) for run in runs)
    spans = (text[run[0].start : last.end] for run, last in zip(runs, last_words, strict=True))
    return list(dict.fromkeys(spans))


def _is_name(word: Word) -> bool:
    if word.capitalised:
        return word.bare not in STOP_WORDS and word.bare not in _CALENDAR and "n't" not in word.bare
    return word.raw[0].isalpha() and identifier(word.folded) is not None
