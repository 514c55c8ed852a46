"""Finds the values in a sentence by their shape: dates, times, amounts, addresses and codes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from planner.text.english import STOP_WORDS

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?!:)"
_FIGURE = r"\d[\d,]{0,20}(?:\.\d{1,9})?(?<!,)"
# The first that matches counts. All are for folded text.
_SHAPES = {
    "email": r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "link": r"(?:https?://|www\.)\S*[\w/]",
    "date": (
        rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{{2,4}})?|{_MONTH} (?:{_DAY}(?:,? \d{{4}})?|\d{{4}})"
        rf"|{_DAY} (?:of )?{_MONTH}(?: \d{{4}})?|\d\d?(?:st|nd|rd|th)(?! [a-z]{{4}})"
        rf"|(?:(?<=in )|(?<=to )|(?<=til )){_MONTH}(?! \d)"
    ),
    "weekday": "(?:mon|tues|wednes|thurs|fri|satur|sun)days?",
    "time": r"\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d|noon|midnight",
    "money": rf"[$€£¥₹] ?{_FIGURE}k?|{_FIGURE}k? ?(?:dollars|euros|pounds|usd|eur|gbp)",
    "phone": r"\+?\d{2,5}(?:[ -]\d{2,8}){1,4}(?<=\d{3})",
    "street": r"\d{1,5} (?:[a-z]+ ){1,2}(?:street|st|road|rd|lane|avenue|ave|drive|way|close)",
    "version": r"v\d+(?:\.\d+)*|\d+(?:\.\d+){2,}",
    "code": r"[a-z]{1,30}-?\d\w*",
    "number": rf"(?P<figure>{_FIGURE})(?: ?(?P<unit>%|[a-z]+))?",
}
_VALUE = re.compile(
    r"(?<![\w.])(?:{})(?!\w)".format("|".join(f"(?P<{k}>{v})" for k, v in _SHAPES.items()))
)
_SPELLING = re.compile(r":00|(?<=\d)(?: ?[ap]m|st|nd|rd|th)\b|,|\bof\b")
_PARTS = re.compile(r"[a-z]+|\d+")
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?)(k\b)?")


class StatedValue(NamedTuple):
    shape: str  # for an amount, its unit
    text: str  # in one spelling, so that "3rd of May" and "May 3" are equal
    amount: float | None
    start: int
    end: int


def values_in(folded: str) -> Iterator[StatedValue]:
    for found in _VALUE.finditer(folded):
        shape, text, end, amount = str(found.lastgroup), found[0], found.end(), None
        if shape == "number":
            text, unit = found["figure"].replace(",", ""), found["unit"]
            if unit and unit not in STOP_WORDS:
                shape, amount = f"in {unit.removesuffix('s')}", float(text)
            else:
                end = found.end("figure")
        elif shape == "money" and (figure := _AMOUNT.search(text.replace(",", ""))):
            amount = float(figure[1]) * (1000 if figure[2] else 1)
            text = str(amount)
        elif shape in ("date", "weekday", "time"):
            parts = _PARTS.findall(_SPELLING.sub("", text))
            text = " ".join(sorted(part if part.isdigit() else part[:3] for part in parts))
        elif shape == "phone":
            text = "".join(filter(str.isdigit, text))
        yield StatedValue(shape, text, amount, found.start(), end)
