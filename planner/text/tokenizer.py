"""Turns text into the terms that are indexed and matched."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import Stemmer

from planner.text.english import BASE_FORMS, STOP_WORDS

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30fa\u30fc-\u30ff\u3400-\u4dbf"
    "\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
# Python's \w leaves out the vowel signs of Indic scripts, which would break their words apart.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])++"
_SPACED = r"{0}(?:(?:[-./@'’:]|_+){0})*+(?:\+\+|#(?!\w))?"
_TOKEN = re.compile(f"([{_UNSPACED}]+|{_SPACED.format(_LETTERS)})")
_ASCII_TOKEN = re.compile(f"({_SPACED.format('[a-zA-Z0-9]++')})")  # the same on ASCII, but faster
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
# A flag is a pair of letters. Skin tones and joiners are left out, so that variants match.
_EMOJI = re.compile(
    "[\U0001f1e6-\U0001f1ff]{2}"
    "|[\u231a\u231b\u23e9-\u23fa\u2600-\u2775\u2794-\u27bf\u2b1b-\u2b55"
    "\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
)
_JOINT = re.compile(r"[-./@:_]+")
_JOINT_BESIDE_LETTER = re.compile(r"(?<!\d)[-./@:_]+|[-./@:_]+(?!\d)")
_IDENTIFIER_MARK = re.compile(r"[\d_.@]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# Normalising sorts each run of combining marks, in quadratic time. Longer runs are cut.
_LONG_RUN_OF_MARKS = re.compile(r"(?:[^\w\s\0-\u02ff]|[\uff9e\uff9f]){256}")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"}
)


class Words(NamedTuple):
    """The words of a text, and its identifiers such as ERR-4012, as parallel lists."""

    pieces: list[str]  # the whole text: gap, word, gap, ..., gap
    raw: list[str]
    folded: list[str]
    bare: list[str]  # folded, and without 's, 'll and the like

    def offsets(self) -> tuple[list[int], list[int]]:
        """Where each word starts, and where each ends."""
        offsets = list(accumulate(map(len, self.pieces)))
        return offsets[:-1:2], offsets[1::2]


def fold(text: str) -> str:
    """Normalise case, accents and character width."""
    if text.isascii():
        return text.lower()
    ends = [run.end() for run in _LONG_RUN_OF_MARKS.finditer(text)]
    return "".join(_folded(text[start:end]) for start, end in pairwise([0, *ends, len(text)]))


def _folded(text: str) -> str:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain).translate(_PLAIN_LETTERS)


def split_words(text: str) -> Words:
    is_ascii = text.isascii()
    pieces = (_ASCII_TOKEN if is_ascii else _TOKEN).split(text)
    raw = pieces[1::2]
    folded = list(map(str.lower if is_ascii else fold, raw))
    bare = [_CLITIC.sub("", word) if "'" in word else word for word in folded]
    return Words(pieces, raw, folded, bare)


def tokens(text: str) -> list[str]:
    """The folded words of `text`, without their positions."""
    folded = fold(text)
    return (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)


def terms(text: str) -> list[str]:
    """The stemmed, informative words of `text`, in order and with repeats, and then its emoji."""
    return [term for token in tokens(text) for term in token_terms(token)] + emoji(text)


def emoji(text: str) -> list[str]:
    return [] if text.isascii() else _EMOJI.findall(text)


def stems(words: list[str]) -> list[str]:
    """The term of each folded word. Quicker for many than `token_terms`, and not cached."""
    # A stemmer may not be shared between threads, and a new one without a cache is cheap.
    return list(Stemmer.Stemmer("english", 0).stemWords(list(map(BASE_FORMS.get, words, words))))


def token_terms(token: str) -> tuple[str, ...]:
    if not token.isascii() and _IS_UNSPACED(token):
        # Scripts without spaces are indexed by characters and bigrams, which needs no dictionary.
        return (*token, *(token[i : i + 2] for i in range(len(token) - 1)))
    return _spaced_terms(token)


def identifier(token: str) -> str | None:
    """The one term for a code such as ERR-4012, err_4012 or v1.2.3; None for other words."""
    if token.isalpha() or token.isdigit() or not _IDENTIFIER_MARK.search(token):
        return None
    return _JOINT_BESIDE_LETTER.sub("", _CLITIC.sub("", token))


def forget_words() -> None:
    """Empty the cache of terms, so that no word of a deleted record stays in memory."""
    _spaced_terms.cache_clear()


@lru_cache(maxsize=1 << 16)
def _spaced_terms(token: str) -> tuple[str, ...]:
    if token.isalpha():
        return () if token in STOP_WORDS else (_stem(token),)
    if token.endswith("n't"):
        return ()
    parts = _JOINT.split(_CLITIC.sub("", token).replace("'", ""))
    found = [_stem(part) for part in parts if part and part not in STOP_WORDS]
    if len(parts) > 1 and (whole := identifier(token)):
        found.append(whole)
    return tuple(found)


def _stem(word: str) -> str:
    return stems([word])[0] if word.isalpha() else word
