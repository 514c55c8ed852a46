"""Split text into lower-case tokens with their positions."""

import re
from itertools import accumulate
from typing import NamedTuple

# Each alternative is bounded or cannot fail once started, so matching is linear.
_TOKEN = re.compile(
    r"""(
        [^\W\d_]+
      | \d{4}-\d\d-\d\dT\d\d:\d\d (?::\d\d(?:\.\d{1,9})?)? (?:Z|[+-]\d\d:?\d\d)?  # timestamp
      | \d{1,4} (?: /\d\d?/ | -\d\d?- ) (?:\d{4}|\d\d?) (?!\d)                  # numeric date
      | \d\d?/ (?:\d{4}|\d\d?) (?![\d/])                                        # 5/8, 5/2023
      | (?: \d{4}-[01]?\d | (?<![\w-]) (?:0?\d|1[0-2])-(?:19|20)\d\d ) (?![\d-])  # year and month
      | \d{1,3} (?:,\d{3})+ (?:\.\d+)? (?!\d)                                   # 1,000
      | \d+ (?: (?:[.:/]\d+)+ | (?i:st|nd|rd|th|'?s|mo|[mhdwy])\b )?            # 1.5, 8th, 24h
      | ' (?: [sS] | \d\ds? ) \b                                                # 's, '23, '90s
      | \n (?= \n | \d\d?[.)] )                                                 # a new paragraph
      | [^\s,.] | ,
      | \. (?! (?<=[A-Za-z]{3}\.) ,? \ ? \d                                     # not "Jan. 5"
             | (?<=(?:Jan|Feb|Mar|Apr|Aug|Sep|Oct|Nov|Dec)\.) \ [a-z] )         # nor "Jan. to"
    )""",
    re.VERBOSE,
)


class Tokens(NamedTuple):
    """The tokens of `text`, with an empty word after the last so that neighbours always exist.

    That word is also the one before the first, at index -1.
    """

    text: str
    words: list[str]
    offsets: list[int]

    def start(self, index: int) -> int:
        return self.offsets[2 * index]

    def end(self, index: int) -> int:
        return self.offsets[2 * index + 1]

    def written(self, index: int) -> str:
        """The token as the text spells it."""
        return self.text[self.start(index) : self.end(index)] if self.words[index] else ""


def tokenize(text: str) -> Tokens:
    pieces = _TOKEN.split(text.replace("’", "'"))  # gap, token, gap, ..., gap
    # Lowered one by one, because lowering can change a string's length.
    words = [*map(str.lower, pieces[1::2]), ""]
    return Tokens(text, words, list(accumulate(map(len, pieces))))
