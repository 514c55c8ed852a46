"""Tells whose words a question asks for: "I" is the asker, and "you" the assistant."""

from enum import StrEnum

from planner.catalog import Catalog
from planner.question.wording import wording
from planner.text.english import BASE_FORMS, word_set


class Voice(StrEnum):
    ASKER = "asker"  # "where do I live?"
    ASSISTANT = "assistant"  # "what did you suggest?"
    BOTH = "both"  # "in our last chat, what came up?"


_FIRST_PERSON = word_set("i me my mine myself we us our ours")
_PRONOUNS = _FIRST_PERSON | word_set("you your yours")
_PAST = f"(?:[a-z]+[^e ]ed|agreed|had|were|saw|put|{'|'.join(BASE_FORMS)})"
# "You" must have done something: "can you suggest" asks for help, and "I told you" is the asker's.
_NOT_AN_OBJECT = "(?<!told )(?<!tell )(?<!gave )(?<!sent )(?<!asked )(?<!showed )(?<! to )"
_YOU_DID = wording(
    f"(?:did|didn't|have|had|were) you(?! (?:know|remember|forget|forgotten|got) )|you've|your"
    f"|{_NOT_AN_OBJECT}you (?:(?:[a-z]+ly|once|just|also|already|last|have) )?{_PAST}"
)
_WE_TALKED = wording(
    "our (?:_ )?(?:chat|conversation|discussion|session)s?"
    "|we(?:'ve)? (?:_ )?(?:discuss|talk|chat|chatt|cover)(?:ed|ing)?|we (?:_ )?spoke"
)


def voice_of(line: str, bare_words: list[str]) -> Voice | None:
    """`line` is a `line_of` the words."""
    if _PRONOUNS.isdisjoint(bare_words):
        return None
    if " you" in line and _YOU_DID.search(line):
        return Voice.ASSISTANT
    if _WE_TALKED.search(line):
        return Voice.BOTH
    return None if _FIRST_PERSON.isdisjoint(bare_words) else Voice.ASKER


def likely_speakers(voice: Voice | None, asker: str | None, catalog: Catalog) -> tuple[str, ...]:
    """The actors most likely to have said the answer, where roles or `asker` tell."""
    assistants = catalog.roles.assistants
    if voice is Voice.ASSISTANT:
        return assistants
    # Even with no pronoun, the user's few words would be lost among an assistant's many.
    return catalog.askers(asker) if voice is Voice.ASKER or assistants else ()
