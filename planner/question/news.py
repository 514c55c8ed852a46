"""Recognises the idioms that ask for news, none of whose words is a topic."""

from planner.question.wording import wording
from planner.text.english import word_set

_US = "(?:me|us)"
_IDIOM = wording(
    f"catch {_US} up|(?:bring|get) {_US} up to (?:speed|date)|fill {_US} in|(?:update|brief) {_US}"
    "|(?:what's|whats|what is|anything) new(?= $| (?:with|in|on|at|about|since|from) )"
    "|(?:any|(?:the )?latest|(?:the )?recent) (?:news|updates|developments|activity)"
    "|what (?:did|have) (?:i|we) miss(?:ed)?|where (?:did|had) (?:i|we) (?:leave|left) off"
    "|where (?:i|we) left off|where were we(?= $)"
    "|what(?:'s| is| has)(?: been)? (?:going on|happening)(?= $| (?:lately|recently) )"
    "|what(?:'s| has)? (?:happened|changed) (?:lately|recently)|(?<=^ )recap(?= $)"
    "|been up to(?= $| (?:lately|recently) )"
)
_TRIGGERS = word_set("""
    up fill update brief new news updates developments activity miss missed off were going happening
    lately recently recap
""")


def news_idiom(line: str, folded_words: list[str]) -> str | None:
    """The words that ask for news in a `line_of` words, such as "catch me up"."""
    match = None if _TRIGGERS.isdisjoint(folded_words) else _IDIOM.search(line)
    return match[1] if match else None
