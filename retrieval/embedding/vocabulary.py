"""Tells whether a model can read a text.

A model gives much the same vector to all texts that it cannot read, so they would seem to answer
each other.
"""

import unicodedata
from collections import Counter

from tokenizers import Tokenizer
from xxhash import xxh3_64_intdigest

_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
_WORD_START = "▁"  # SentencePiece's mark, which may be a token of its own
_LONGEST_WORD = 12  # characters; one long hash must not outweigh the sentence around it
_SPELLING_WEIGHT = 1 / 3  # a model that knows a script also spells out some of its words
_WORD_CHARACTERS = ("CJK", "HANGUL SYLLABLE")  # as their Unicode names begin
_VERDICTS_KEPT = 50_000


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._unknown = set(map(tokenizer.token_to_id, _UNKNOWN_TOKENS))
        self._verdicts: dict[int, bool] = {}  # by hash, so that no deleted text stays here

    def reads(self, text: str) -> bool:
        """Whether the characters in known words outweigh those that are unknown or spelt out."""
        key = xxh3_64_intdigest(text.encode())
        if (verdict := self._verdicts.get(key)) is None:
            if len(self._verdicts) >= _VERDICTS_KEPT:
                self._verdicts.clear()
            verdict = self._verdicts[key] = self._balance(text) > 0
        return verdict

    def _balance(self, text: str) -> float:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        tokens = zip(encoding.offsets, encoding.ids, encoding.tokens, strict=True)
        spans = [(span, id) for span, id, token in tokens if token != _WORD_START]
        pieces = Counter(span for span, _ in spans)  # several if one character is taken apart
        balance = 0.0
        for (start, end), id in dict(spans).items():
            characters = [c for c in text[start:end] if unicodedata.category(c)[0] in "LNS"]
            if id in self._unknown:
                balance -= min(len(characters), _LONGEST_WORD)
            elif pieces[start, end] > 1 or (len(characters) == 1 and _is_mere_letter(*characters)):
                balance -= _SPELLING_WEIGHT * len(characters)
            else:
                balance += len(characters)
        return balance


def _is_mere_letter(character: str) -> bool:
    """An English vocabulary has the letters of many scripts, but none of their words."""
    return (
        character.isalpha()
        and not character.isascii()
        and not unicodedata.name(character, "").startswith(_WORD_CHARACTERS)
    )
