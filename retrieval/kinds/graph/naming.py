"""The default rules for finding the names in a record. Pure."""

import re

from executors.records import Record
from planner.roles import roles_among
from planner.text.english import BASE_FORMS, word_set
from planner.text.names import names, plain_words
from planner.text.tokenizer import tokens

_TEXT_READ = 5000  # characters
_NAMES_READ = 80  # each takes a pass over the text
_SENTENCE_START = r"(?:^|[.!?:\n])[^\w.!?:\n]*+"
_POSSESSIVE = re.compile(r"['’]s$")
_NEXT_WORD = re.compile(r"\s*(\w+|\S?)")
# Words that have a capital only because they open a note, as in "Call Ana".
_OPENERS = word_set("""
    ask book buy call cancel check dear email fix had hello hey hi invite left meet note ok okay
    pay ping please remember remind saw see send tell text thank thanks todo visit yes
""").union(BASE_FORMS)
_AFTER_A_SUBJECT = word_set("and can had left may must should were will would (").union(BASE_FORMS)
_FIRST_PERSON = word_set("i i'm i've i'll i'd my")


def names_in(record: Record) -> list[str]:
    """What the record is about comes first: its title, or its speaker if that says "I"."""
    text = record.text[:_TEXT_READ]
    found = [_POSSESSIVE.sub("", _without_opener(name, text)) for name in names(text)[:_NAMES_READ]]
    # "user" and "assistant" are roles, which every record would link to.
    is_person = record.actor and not any(roles_among([record.actor]))
    speaker = record.actor if is_person and not _FIRST_PERSON.isdisjoint(tokens(text)) else None
    return [name for name in (record.title, speaker, *found) if name and len(plain_words(name)) > 1]


def _without_opener(name: str, text: str) -> str:
    """Any word has a capital at the start of a sentence. There, a name has to act like one."""
    openings = list(re.finditer(_SENTENCE_START + re.escape(name), text))
    first, _, rest = name.partition(" ")
    if len(openings) < text.count(name) or not (first.isalpha() and first.istitle()):
        return name
    if first.lower() in _OPENERS or (len(first) > 5 and first.endswith("ed") and not rest):
        return rest if rest[:1].isupper() else ""
    following = (_NEXT_WORD.match(text, each.end()) for each in openings)
    return name if rest or any(_follows_a_subject(each[1]) for each in following if each) else ""


def _follows_a_subject(word: str) -> bool:
    return word in _AFTER_A_SUBJECT or (word.islower() and word.endswith(("s", "ed")))
