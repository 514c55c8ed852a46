"""Reads a question's codes: identifiers, numbers in any spelling, emoji, and records' ids."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from planner.filters import AnyOf, Filter, having
from planner.question.topic import MOST_NAMES
from planner.text.english import word_set
from planner.text.spellings import SHORT_HASH, camel_parts, citation, plain_numbers
from planner.text.tokenizer import Words, emoji, identifier, terms, token_terms

_ORDINARY_WORDS = re.compile(r"(?:[A-Z]?+[a-z']*+[ ,?]++)++[A-Z]?+[a-z']*+\.?")
_TRACKER_WORDS = word_set("pr mr pull merge request issue ticket bug number")
_TRACKED_ITEM = re.compile(rf"({'|'.join(sorted(_TRACKER_WORDS))})[-_]?([0-9]+)")
_SHORTEST_CONSTANT = 6  # letters, as in ENOENT; most shorter words in capitals are acronyms
# Faces and hands, and any emoji after the end of the sentence, only set its tone.
_TONE = re.compile(
    "[\U0001f600-\U0001f64f\U0001f910-\U0001f92f\U0001f970-\U0001f97a]|[?!.][^\\w?!.]*+$"
)

_ID_LABELS = word_set("id record")
_SHORTEST_ID = 5  # characters, unless the question says that it is one, or has nothing else
_MOST_IDS = 8
_ID_MARK = re.compile(r"(?=.*[^\W\d_]).*[\d_/]")  # a letter, and something that no word has
_LONGEST_ID = 256
_HASH = re.compile(f"[0-9a-f]{{{SHORT_HASH},}}")
_AROUND_AN_ID = "\"'`“”‘’()[]<>,;:.?!"


class Codes(NamedTuple):
    identifiers: tuple[str, ...] = ()  # the terms that are matched whole
    plain: tuple[str, ...] = ()  # the plain spellings of its numbers, to search for as well
    # A word's term, and one that can take its place: "#412" says all that "PR 412" does.
    stand_ins: tuple[tuple[str, str], ...] = ()
    ids: tuple[str, ...] = ()  # the words that may be a record's id; only the store can tell


_NO_CODES = Codes()


def read_codes(question: str, words: Words, content: Sequence[int], spelt: dict[str, str]) -> Codes:
    """Also gives `spelt`, the question's terms, those under which every spelling is indexed."""
    if (
        len(words.raw) > 1
        and _ORDINARY_WORDS.fullmatch(question)
        and _ID_LABELS.isdisjoint(words.bare)
    ):
        return _NO_CODES
    ids = (each for each in _id_shaped(question) if not spelt.keys().isdisjoint(terms(each)))
    possible_ids = tuple(islice(dict.fromkeys(ids), _MOST_IDS))
    found, plain, stand_ins = [], [], []

    def respell(written: str, plainer: str) -> None:
        if (old := set(terms(written))) and old <= spelt.keys():
            for term in old:
                del spelt[term]
            spelt.update(dict.fromkeys(terms(plainer), written))
            plain.append(plainer)
            found.append(identifier(plainer))

    for written, plainer in plain_numbers(question):
        respell(written, plainer)
    has_lower_case = not question.isupper()
    for at in content:
        raw, word, labels = words.raw[at], words.folded[at], []
        if item := _TRACKED_ITEM.fullmatch(word):
            respell(raw, " ".join(item.groups()))
            labels, word = [item[1]], item[2]
        elif word.isdigit():
            labels = [w for w in words.folded[max(at - 2, 0) : at] if w in _TRACKER_WORDS]
        if labels or (word.isdigit() and words.pieces[2 * at].endswith("#")):
            stand_ins += [(term, citation(word)) for term in terms(" ".join(labels))]
            found.append(word)
        elif word.isalpha() and has_lower_case and _is_name_in_code(raw):
            found += token_terms(word)
        else:
            found.append(identifier(word))
    for symbol in emoji(_TONE.sub("", question) if spelt else question):
        spelt[symbol] = symbol
        found.append(symbol)
    identifiers = [term for term in dict.fromkeys(found) if term and term in spelt][:MOST_NAMES]
    return Codes(tuple(identifiers), tuple(plain), tuple(stand_ins[:MOST_NAMES]), possible_ids)


def id_terms(ids: Sequence[str]) -> set[str]:
    """The terms of a question that a record answers for by having one of these ids."""
    return set(terms(" ".join((*ids, *_ID_LABELS))))


def with_id(ids: Sequence[str]) -> Filter:
    """In upper or lower case too. A hash also finds the longer ones that it abbreviates."""
    spellings = dict.fromkeys((*ids, *map(str.upper, ids), *map(str.lower, ids)))
    options = [having("id", "$in", *spellings)]
    for short in filter(_HASH.fullmatch, map(str.lower, ids)):
        options.append(having("id", "$gte", short) & having("id", "$lt", f"{short}g"))
    return Filter((AnyOf(tuple(options)),)) if len(options) > 1 else options[0]


def _is_name_in_code(word: str) -> bool:
    """As in EADDRINUSE and parseLabel, but not NASA, iPhone or YouTube."""
    if word.isupper():
        return len(word) >= _SHORTEST_CONSTANT
    first, *rest = camel_parts(word)
    return len(rest) > (0 if first.islower() and len(first) > 1 else 1)


def _id_shaped(question: str) -> Iterator[str]:
    chunks = [chunk.strip(_AROUND_AN_ID) for chunk in question.split()]
    for before, chunk in zip(["", *chunks], chunks, strict=False):
        is_marked = _SHORTEST_ID <= len(chunk) <= _LONGEST_ID and _ID_MARK.match(chunk)
        if is_marked or len(chunks) == 1 or before.lower() in _ID_LABELS:
            yield chunk
