"""The English words and phrases that are only polite."""

import re

from planner.text.tokenizer import terms

_WORDS = """
    thanks helpful great good perfect awesome wonderful nice cool appreciate sounds okay ok yes no
    sure certainly absolutely sorry hello hi hey lot tips advice suggestions ideas information
    definitely makes sense got keep mind try check please
"""
# These have words that may also tell something, as in "a problem with my knee".
_PHRASES = (
    "of course|thank you|got it|no problem|you['’]re welcome|(?:good|great) (?:question|luck|idea)"
)
_OPENINGS = (
    "let me (?:know|check|see|look)|feel free|(?:i )?hope (?:this|that|it)"
    "|(?:i(?:['’]m|['’]d| am| would) (?:be )?)?(?:happy|glad) to|thanks? (?:you )?for"
)
_POLITE = re.compile(rf"\b(?:{_PHRASES}|{'|'.join(_WORDS.split())})\b", re.IGNORECASE)
_OPENS_POLITELY = re.compile(rf"(?:please )?(?:{_OPENINGS})\b", re.IGNORECASE)

COURTESY_TERMS = frozenset(terms(_WORDS))


def is_courtesy(sentence: str) -> bool:
    rest = _POLITE.sub("", sentence)
    return not any(map(str.isalnum, rest)) or bool(_OPENS_POLITELY.match(sentence))
