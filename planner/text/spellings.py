"""Other spellings of a text's codes, numbers and compound words.

A record is indexed under these as well as its own terms, so that any of them finds it.
"""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from planner.text.tokenizer import identifier, terms, token_terms

SHORT_HASH = 7  # characters, as git abbreviates

_LONGEST_NAME = 64  # characters; longer runs of mixed case are data
_MOST_SUFFIXES = 4
_DIGIT = re.compile(r"[0-9]")
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)[a-z]{2})")
_ALPHANUMERIC = re.compile(r"[A-Za-z0-9]+")
_CAMEL_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_NUMBER = re.compile(
    r"""(?<![^\W_]) (?<![0-9][.,]) (?:
        [vV]\.? (?P<version> [0-9]++ (?:\.[0-9]++)++ )
      | (?P<grouped> [1-9][0-9]{0,2} (?:,[0-9]{2}){0,8} (?:[,\u00a0\u202f][0-9]{3}){1,8}+ )
        (?: \.00? | (?P<fraction> \.[0-9]++ ) )? (?! [0-9] | ,[0-9] )
      | (?P<thousands> [0-9]{1,3} (?:\.[0-9]{1,3})? ) [kK] \b
      | (?P<whole> [0-9]++ ) \.00 (?! \.?[0-9] )
    )""",
    re.VERBOSE,
)
# How trackers cite an item: #412, !412, .../pull/412, and OPS-412.
_CITATION = re.compile(r"(?:[#!]|/(?:pull|issues|merge_requests)/|-(?<=[A-Z]{2}-))([0-9]++)\b")
# With a "v" or in three parts, but neither a date nor an IP address.
_VERSION = re.compile(
    r"(?<![\w.])(?:[vV][0-9]++(?:\.[0-9]++)++|[0-9]{1,3}\.[0-9]++\.[0-9]{1,3}\b(?!\.[0-9]))"
)
_CURRENCY = re.compile("[$€£¥₹]")
_FIGURE = r"[0-9]++(?:[.,][0-9]++)*+[kK]?"
_AMOUNT = re.compile(
    rf"({_CURRENCY.pattern}) ?({_FIGURE})|(?<![0-9.,])({_FIGURE}) ?({_CURRENCY.pattern})(?![0-9])"
)
_HEADING_MARKS = "#*-[ "
_SEGMENT_END = re.compile(r"[/:@]+|(?<![0-9])\.|\.(?![0-9])")
_LINE_NUMBER = re.compile(r"(?::[0-9]+){1,2}$")
_INNER_CODE = re.compile(
    r"(?<![0-9])[0-9]++(?:\.[0-9]++)++|(?<![a-z])[a-z]++[-_][0-9]++(?!\.[0-9])"
)
_LABEL_AND_NUMBER = re.compile(r"([a-z]{2,}+)([0-9]{2,})")
_LONG_HASH = re.compile(r"[0-9a-f]{12,64}")
_WORD_JOINTS = str.maketrans("", "", "-_")


def other_terms(text: str, folded: Iterable[str]) -> Iterator[str]:
    """The terms of the other spellings, which may repeat its own. `folded` are its tokens."""
    for token in folded:
        if not token.isalpha() and not token.isdigit():
            yield from _within(token)
    for word in dict.fromkeys(_ALPHANUMERIC.findall(text)) if _HUMP.search(text) else ():
        if len(parts := camel_parts(word)) > 1:
            yield from (term for part in parts if len(part) > 1 for term in terms(part))
            yield word.lower()  # unstemmed, as the identifier of its snake_case spelling is
    if _DIGIT.search(text):
        for _, plain in plain_numbers(text):
            yield from terms(plain)
        yield from map(citation, _CITATION.findall(text))
        if version := _VERSION.search(text):  # a changelog's entry seldom says what it is
            is_heading = not text[: version.start()].strip(_HEADING_MARKS)
            yield from terms("version release" if is_heading else "version")


def camel_parts(word: str) -> list[str]:
    """The words of "parseHTTPHeader". Any other word is its own only part."""
    is_camel = len(word) <= _LONGEST_NAME and _ALPHANUMERIC.fullmatch(word) and _HUMP.search(word)
    return _CAMEL_PART.findall(word) if is_camel else [word]


def plain_numbers(text: str) -> Iterator[tuple[str, str]]:
    """Each number that has a plainer spelling, with that: v2.4.1, 12,500, 12.5k and 40.00."""
    for match in _NUMBER.finditer(text):
        if grouped := match["grouped"]:
            yield match[0], "".join(_DIGIT.findall(grouped)) + (match["fraction"] or "")
        elif thousands := match["thousands"]:
            yield match[0], str(int(Decimal(thousands) * 1000))
        else:
            yield match[0], match["version"] or match["whole"]


def currencies_by_amount(text: str) -> dict[str, set[str]]:
    """The plain spelling of each sum of money, with the signs that it is written with."""
    found: dict[str, set[str]] = {}
    for match in _AMOUNT.finditer(text) if _CURRENCY.search(text) else ():
        figure = match[2] or match[3]
        plain = next((plain for _, plain in plain_numbers(figure)), figure)
        found.setdefault(plain, set()).add(match[1] or match[4])
    return found


def citation(number: str) -> str:
    """The term of a record that cites a tracker's item with this number."""
    return f"#{number}"


def _within(token: str) -> Iterator[str]:
    """The codes inside a compound token, such as the file's name in a path."""
    if joined := _joined(token):
        yield from joined
    elif _LONG_HASH.fullmatch(token):
        yield token[:SHORT_HASH]
    elif match := _LABEL_AND_NUMBER.fullmatch(token):
        yield from (*token_terms(match[1]), match[2])
    elif "'" not in token:
        path = _LINE_NUMBER.sub("", token)
        starts = [0, *(end.end() for end in _SEGMENT_END.finditer(path))][-_MOST_SUFFIXES:]
        segments = _SEGMENT_END.split(path)
        pieces = (*(path[at:] for at in starts), *segments, *_INNER_CODE.findall(path))
        yield from filter(None, map(identifier, pieces))
        yield from (term for segment in segments for term in _joined(segment))


def _joined(compound: str) -> tuple[str, ...]:
    """The term of "wifi" for "wi-fi", and of "taxRules" for "tax_rules"."""
    joined = compound.translate(_WORD_JOINTS)
    return token_terms(joined) if joined.isalpha() else ()
