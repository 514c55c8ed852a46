"""Estimates how much of a prompt a text takes."""

import re

# Tokenisers make about one token of a short word, three digits, or any other character.
_PIECE = re.compile(r"[A-Za-z]{1,8}|[0-9]{1,3}|[^ ]")


def estimate_tokens(text: str) -> int:
    return len(_PIECE.findall(text))
