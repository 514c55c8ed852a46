"""Recognises the idioms that ask for news, none of whose words is a topic."""

from planner.question.wording import trigger_words, wording

_US = "(?:me|us)"
_PATTERN = (
    f"catch {_US} up|(?:bring|get) {_US} up to (?:speed|date)|fill {_US} in|(?:update|brief) {_US}"
    "|(?:what's|whats|what is|anything) new(?= $| (?:with|in|on|at|about|since|from) )"
    "|(?:any|(?:the )?latest|(?:the )?recent) (?:news|updates|developments|activity)"
    "|what (?:did|have) (?:i|we) miss(?:ed)?|where (?:did|had) (?:i|we) (?:leave|left) off"
    "|where (?:i|we) left off|where were we(?= $)"
    "|what(?:'s| is| has)(?: been)? (?:going on|happening)(?= $| (?:lately|recently) )"
    "|been up to(?= $| (?:lately|recently) )"
)
_IDIOM = wording(_PATTERN)
_TRIGGERS = frozenset(trigger_words(_PATTERN))


def news_idiom(line: str) -> str | None:
    """The words that ask for news in a `line_of` words, such as "catch me up"."""
    match = None if _TRIGGERS.isdisjoint(line.split(" ")) else _IDIOM.search(line)
    return match[1] if match else None
