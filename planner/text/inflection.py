"""Tells which of the records' terms are forms of a word that is not English.

Those terms were stemmed as English, which leaves most foreign endings on them.
"""

import re
from collections.abc import Iterator
from itertools import product, starmap

import Stemmer

from planner.text.tokenizer import fold, stems

_SHORTEST = 3  # letters of a stem
_SHORTEST_INEXACT = 4
# What a term may have before its stem. "L'école" is stored without its apostrophe.
_PREFIXES = {
    "french": ("l", "d", "j", "m", "s", "n", "qu"),
    "italian": ("l", "d", "un", "all", "dall", "dell", "nell", "sull"),
    "german": ("ge",),
    "dutch": ("ge",),
}
_ELIDING = ("french", "italian")
_ELIDABLE = tuple("aeiouyh")
# Snowball leaves these on, since nouns can end so too.
_VERB_ENDINGS = {"german": "(?:s?t|ten?)$", "dutch": "[td](?:en?)?$", "french": "(?:ent|ons)$"}
# Its stems of one word can differ by this much, as "allergi" and "allerg" do.
_LEFT_OVER = re.compile("[aeiou]{0,2}")


class WordForms:
    """The forms of one word."""

    def __init__(self, word: str, language: str) -> None:
        self._language = language
        try:
            self._stemmer = Stemmer.Stemmer(language, 0)
        except KeyError:  # Snowball has none for this language, so only vowels may differ
            self._stemmer = None
        word = fold(word)
        if language in _ELIDING:
            word = word.rpartition("'")[2]
        elif language in _PREFIXES and re.fullmatch(r"ge\w{3,}(?:t|d|en)", word):  # a participle
            word = word[2:]
        self._term, self._stems = stems([word])[0], self._stems_of(word)
        start = word[: max(min(map(len, (self._term, *self._stems))) - 2, _SHORTEST)]
        elides = language not in _ELIDING or word.startswith(_ELIDABLE)
        self._prefixes = ("", *(_PREFIXES.get(language, ()) if elides else ()))
        is_word = word.isalpha() and len(word) >= _SHORTEST
        # Every form's term begins with one of these.
        self.starts = tuple(prefix + start for prefix in self._prefixes) if is_word else ()

    def __contains__(self, term: str) -> bool:
        return term.startswith(self.starts) and any(map(self._is_form, self._unprefixed(term)))

    def _unprefixed(self, term: str) -> Iterator[str]:
        starts = zip(self._prefixes, self.starts, strict=True)
        return (term[len(prefix) :] for prefix, start in starts if term.startswith(start))

    def _is_form(self, term: str) -> bool:
        # English stemming may have taken a final "e", which the language's own stemmer needs.
        others = self._stems_of(term) | self._stems_of(f"{term}e")
        return term == self._term or any(starmap(_agree, product(self._stems, others)))

    def _stems_of(self, word: str) -> set[str]:
        ending = _VERB_ENDINGS.get(self._language)
        bare = re.sub(ending, "", word) if ending else word
        return {
            self._stemmed(word),
            self._stemmed(bare if len(bare) >= _SHORTEST_INEXACT else word),
        }

    def _stemmed(self, word: str) -> str:
        return fold(self._stemmer.stemWord(word)) if self._stemmer else word.rstrip("aeiouyаеиоуяі")


def _agree(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if len(short) < _SHORTEST_INEXACT:
        return short == long and len(short) >= _SHORTEST
    return long.startswith(short) and bool(_LEFT_OVER.fullmatch(long, len(short)))
