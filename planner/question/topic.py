"""Extracts what a question is about: its search terms, its names, and the text to embed."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from planner.question.classify import Cue
from planner.question.dating import SPEECH_VERBS
from planner.question.scope import Mention
from planner.question.wording import Route, line_of
from planner.text.english import BASE_FORMS, NUMBER_WORDS, STOP_WORDS, word_set
from planner.text.names import names
from planner.text.tokenizer import Words, fold, identifier, terms, token_terms

MOST_NAMES = 32  # and as many identifiers, since ranking looks each one up

# Framing words make a sentence a question without saying what it is about.
_FRAMING = SPEECH_VERBS | word_set("""
    happen happened happening remind please many thing things likely recently lately currently
    summarize summarise summary recap overview
""")
# These are framing only beside another word: "what type of car", but "my blood type".
_FRAMING_BEFORE = dict.fromkeys(word_set("kind kinds type types sort sorts"), "of") | {"give": "me"}
_FRAMING_AFTER_SUBJECT = word_set("remember recall know")
_FRAMING_IN_PAIRS = _FRAMING_AFTER_SUBJECT.union(_FRAMING_BEFORE)
_SUBJECTS = word_set("i we you anyone")
# These are framing only when they made a classification rule fire.
_CLASS_WORDS = word_set("""
    times time often frequently number every total altogether list show find give everything count
    vs versus compare compared comparison difference differences differ differs common pros cons
    latest newest recent last earliest first long day date month year examples ways days
    previous conversation chat session oldest
""")
_FIRST_PERSON = {"he": "I", "she": "I", "him": "me", "his": "my", "her": "my"}
_MAY_HAVE_NAME = re.compile(r"[^a-z ,'?](?<!I(?!\w))")  # any other character, except a final "I"
_GAP_BEFORE_STOP = re.compile(r"[ ,](?=[?.!,])")


def content_words(words: Words, mentions: Iterable[Mention], dated: Iterable[int]) -> list[int]:
    """The indexes of all but stop words, mentions, dates, and framing such as "kind of"."""
    dropped = set(dated)
    for mention in mentions:
        dropped.update(range(mention.first, mention.last + 1))
    if not _FRAMING_IN_PAIRS.isdisjoint(words.bare):
        for at, (word, following) in enumerate(pairwise(words.bare)):
            if _FRAMING_BEFORE.get(word) == following:
                dropped.add(at)
            elif word in _SUBJECTS and following in _FRAMING_AFTER_SUBJECT:
                dropped.add(at + 1)
    return [at for at, w in enumerate(words.bare) if w not in STOP_WORDS and at not in dropped]


def framing_words(
    words: Words, cues: Iterable[Cue], routes: Iterable[Route], idioms: str
) -> frozenset[str]:
    """The base forms that are framing wherever they stand in this question."""
    own = {BASE_FORMS.get(word, word) for word in idioms.split()} if idioms else set()
    for cue in cues:
        said = cue.words.split()
        own |= _CLASS_WORDS.intersection(said)
        if cue.order and (said[-1].isdigit() or said[-1] in NUMBER_WORDS):  # "the last 3 commits"
            own.add(said[-1])
    for route in routes:
        own.update(route.framing(line_of(words.folded)))
    return _FRAMING | own if own else _FRAMING


def spellings_by_term(
    words: Words, indexes: Iterable[int], ignored: Collection[str] = ()
) -> dict[str, str]:
    """The terms of the words at `indexes`, each with its word as the question wrote it."""
    _, raw, folded, bare = words
    return {
        term: raw[at]
        for at in indexes
        if BASE_FORMS.get(bare[at], bare[at]) not in ignored
        for term in token_terms(folded[at])
    }


def names_in(topic: str, wanted: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """The `wanted` terms of each name."""
    text = topic[0].lower() + topic[1:]  # the first word is capitalised even if it is no name
    if not _MAY_HAVE_NAME.search(text):
        return ()
    found = [tuple([term for term in _name_terms(name) if term in wanted]) for name in names(text)]
    return tuple(filter(None, found))[:MOST_NAMES]


def _name_terms(name: str) -> list[str]:
    """A code is one term, which a record also has where the code is part of a longer one."""
    code = None if " " in name else identifier(fold(name))
    return [code] if code else terms(name)


def topic_text(words: Words, mentions: Sequence[Mention], dated: Iterable[int]) -> str:
    """The question without its mentions and dates, or "" if that leaves no word.

    Records are in the first person, so an actor's name and later pronouns become "I" or "my".
    """
    reworded = words.raw.copy()
    for at in dated:
        reworded[at] = ""
    for number, (field, _, first, last) in enumerate(mentions):
        for at in range(first, last + 1):
            reworded[at] = ""
        if field != "actor":
            continue
        reworded[last] = "I" if words.bare[last] == words.folded[last] else "my"
        if number == 0:
            for at, word in enumerate(words.folded[last + 1 :], last + 1):
                if word in _FIRST_PERSON:
                    reworded[at] = _FIRST_PERSON[word]
    pieces = words.pieces.copy()
    pieces[1::2] = reworded
    topic = " ".join("".join(pieces).split())
    return _GAP_BEFORE_STOP.sub("", topic) if any(map(str.isalnum, topic)) else ""
