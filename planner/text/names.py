"""Finds the names and titles that a text mentions."""

import re

from planner.text.english import STOP_WORDS, TIME_WORDS, word_set
from planner.text.tokenizer import fold, identifier, split_words

_LONGEST_TITLE = 10  # words
_QUALIFIER = re.compile(r"\([^()]*\)\s*$")
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_PARTICLES = word_set("of the de del der di da du la le van von al bin")
_CALENDAR = TIME_WORDS | word_set("""
    january february march april june july august september october november december
""")
_NOT_NAMES = STOP_WORDS | _CALENDAR


def title_key(title: str) -> str:
    """The form in which a title is looked up: "Alien (film)" and "ALIEN" share one."""
    return plain_words(_QUALIFIER.sub("", title) or title)


def plain_words(text: str) -> str:
    return " ".join(_ALPHANUMERIC.findall(fold(text)))


def title_candidates(text: str, *, capitalised: bool) -> list[str]:
    """The key of every run of words in `text` that could be a title."""
    raw = _ALPHANUMERIC.findall(text)
    folded = list(map(str.lower if text.isascii() else fold, raw))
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
    pieces, raws, folds, bares = split_words(text)
    runs: list[list[int]] = []  # the first and last word of each name
    open_run = False  # whether the next word may join the last name
    for at, raw in enumerate(raws):
        adjoins = open_run and pieces[2 * at] == " "
        if raw[0].isupper():
            is_name = bares[at] not in _NOT_NAMES and "n't" not in bares[at]
        else:
            is_name = not raw.isalpha() and raw[0].isalpha() and identifier(folds[at]) is not None
        if is_name and adjoins:
            runs[-1][1] = at
        elif is_name:
            runs.append([at, at])
        in_run = is_name or (adjoins and folds[at] in _PARTICLES)
        open_run = in_run and bares[at] == folds[at]  # a possessive ends a name
    found = ["".join(pieces[2 * first + 1 : 2 * last + 2]) for first, last in runs]
    return list(dict.fromkeys(found))
