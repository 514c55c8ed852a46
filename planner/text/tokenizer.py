"""Turns text into the terms that are indexed and matched."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import Stemmer

from planner.text.english import BASE_FORMS, STOP_WORDS

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf"
    "\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
# Python's \w leaves out the vowel signs of Indic scripts, which would break their words apart.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])++"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_LETTERS}(?:(?:[-./@'’:]|_+){_LETTERS})*+(?:\+\+|#(?!\w))?")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_JOINT = re.compile(r"[-./@:_]+")
_JOINT_BESIDE_LETTER = re.compile(r"(?<!\d)[-./@:_]+|[-./@:_]+(?!\d)")
_IDENTIFIER_MARK = re.compile(r"[\d_.@]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Normalising sorts each run of combining marks, in quadratic time. No writing has such a long run.
_LONG_RUN_OF_MARKS = re.compile(r"(?:[^\w\s\0-\u02ff]|[\uff9e\uff9f]){256}")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
)


class Word(NamedTuple):
    """A word, or an identifier such as ERR-4012, and where it stands in its text."""

    raw: str
    folded: str
    bare: str  # folded, and without its 's, 'll and the like
    start: int
    end: int

    @property
    def capitalised(self) -> bool:
        return self.raw[0].isupper()


def fold(text: str) -> str:
    """Remove the differences of case, accent and width that a reader would look past."""
    if text.isascii():
        return text.lower()
    ends = [run.end() for run in _LONG_RUN_OF_MARKS.finditer(text)]
    return "".join(_folded(text[start:end]) for start, end in pairwise([0, *ends, len(text)]))


def _folded(text: str) -> str:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).translate(_PLAIN_LETTERS)


def words(text: str) -> list[Word]:
    return [Word._make(_forms(found[0]) + found.span()) for found in _TOKEN.finditer(text)]


def tokens(text: str) -> list[str]:
    """The folded words alone, for when their places do not matter."""
    return _TOKEN.findall(fold(text))


def terms(text: str) -> list[str]:
    """The stemmed, informative words of `text`, in order and with repeats."""
    return [term for token in tokens(text) for term in token_terms(token)]


def token_terms(token: str) -> tuple[str, ...]:
    if _IS_UNSPACED(token):
        # With no spaces to go by, characters and their pairs find any word without a dictionary.
        return (*token, *(token[i : i + 2] for i in range(len(token) - 1)))
    return _spaced_terms(token)


def identifier(token: str) -> str | None:
    """The one term for a code such as ERR-4012, err_4012 or v1.2.3; None for other words."""
    if not _IDENTIFIER_MARK.search(token) or token.isdigit():
        return None
    return _JOINT_BESIDE_LETTER.sub("", _CLITIC.sub("", token))


def forget_words() -> None:
    """Empty the caches, which hold words of records."""
    _forms.cache_clear()
    _spaced_terms.cache_clear()


@lru_cache(maxsize=1 << 12)
def _forms(raw: str) -> tuple[str, str, str]:
    folded = fold(raw)
    return raw, folded, _CLITIC.sub("", folded)


@lru_cache(maxsize=1 << 16)
def _spaced_terms(token: str) -> tuple[str, ...]:
    if token.endswith("n't"):
        return ()
    parts = _JOINT.split(_CLITIC.sub("", token).replace("'", ""))
    found = [_stem(part) for part in parts if part and part not in STOP_WORDS]
    if len(parts) > 1 and (whole := identifier(token)):
        found.append(whole)
    return tuple(found)


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    # A stemmer may not be shared between threads, and a new one without a cache is cheap.
    return str(Stemmer.Stemmer("english", 0).stemWord(BASE_FORMS.get(word, word)))
