"""Takes a question out of what an agent's framework wraps around it.

A wrapper's words would be searched for, and its timestamp read as the time asked about. Each step
needs a clear mark of a wrapper and must leave some text, so a pasted log or passage stays whole.
"""

import json
import re

from planner.text.english import word_set

_MAY_BE_WRAPPED = re.compile(r"[\n:<\[({.!]")

_TEXT_KEYS = ("question", "query", "input", "text", "content", "message", "body", "prompt")
_ENVELOPE_KEYS = word_set("""
    role time timestamp ts date sent_at created_at from sender user author channel system
    instructions
""")

_QUESTION_TAGS = (
    r"user(?:[-_](?:query|question|message|input|request))?|question|query|human|message"
)
_ASIDE_TAGS = (
    r"system[\w-]{0,20}|instructions?|context|metadata|env(?:ironment)?\w{0,10}|time(?:stamp)?"
)
_TAG = re.compile(rf"<(/?)(?:({_QUESTION_TAGS})|({_ASIDE_TAGS}))(?: [^<>]{{0,300}})?>", re.I)

_ASKERS = "user(?: (?:question|query|message))?|human|question|query"
_OTHERS = "system(?: prompt)?|developer|assistant|ai|instructions?|context|answer"
_TURN = re.compile(  # a group matches where the turn is the asker's
    rf"(?:^|(?<=[.!?] ))[#* ]{{0,5}}(?:({_ASKERS})|{_OTHERS})\*{{0,2}}:\*{{0,2}}(?!\S)"
    r"|<\|(?:im_start\|>|start_header_id\|>)?(?:(user)|system|assistant)(?:\|>|<\|\w+\|>)?"
    r"|(\[INST\]|<</SYS>>)|<<SYS>>|\[/INST\]|<\|\w+\|>",
    re.I | re.M,
)

_DATE = r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}"
_ZONE = r"Z|UTC|[A-Z]{1,3}T|[+-]\d\d:?\d\d"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?: ?[AP]M)?(?: ?(?:{_ZONE})\b)?"
_BRACKETED = rf"[\[(](?=[^\[\]()\n]{{0,80}}?(?:{_DATE}|\d:\d\d))[^\[\]()\n]{{1,120}}[\])]"
_SENDER = r"(?:<[^<>\s]{1,40}>|[\w@.-]{1,30}(?: [A-Z]\w{1,30})?:(?= ))"
_OPENING_STAMP = re.compile(
    rf"^(?:{_BRACKETED}|(?:[A-Z][a-z]{{2}},? )?(?:{_DATE})[T ]{_CLOCK}(?= [-|–<]|:? \S+:|: |\n))"
    rf"[-|–: ]*(?:{_SENDER})?"
)
_CLOSING_STAMP = re.compile(rf"(?<=[?\n]) ?{_BRACKETED}$")
_HEADER = re.compile(
    r"^(?:from|to|sender|channel|chat|thread|session|date|time|timestamp|sent|received|time ?zone"
    r"|(?:current|local|today's) (?:date|time|date and time|datetime)|(?:message|chat|user)[-_ ]id)"
    r": [^\n?]{1,120}\n",
    re.I | re.M,
)
_TODAY_IS = re.compile(
    r"(?:^|(?<=[.!?] ))(?:today is|(?:today's|(?:the )?current) "
    r"(?:date|time)(?: and time)?(?: is|:))"
    r" (?=[^?\n]{0,40}?\d)[^?\n]{1,60}?(?:\.(?!\S)|$)",
    re.I | re.M,
)

_PARAGRAPH_END = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_PERSONA = re.compile(
    r"\W{0,4}(?:(?:system(?: prompt)?|instructions)\b\W{1,4})?"
    r"(?:you(?: are|'re) (?:an?|the|(?-i:[A-Z])\w+,) |act as |your (?:role|task|job) is )",
    re.I,
)
_INSTRUCTION = re.compile(
    r"\W{0,4}(?:please )?(?:you (?:are|must|should|will|have|can|may)|your|always|never|do not"
    r"|don't|answer|respond|reply|use|be|keep|format|cite|follow|avoid|only|if you|if the user)\b",
    re.I,
)
_OF_ANSWERING = re.compile(r"\b(?:answer|respon[ds]|repl[yi]|cite\b|the user|assistant)", re.I)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")


def unwrapped(text: str) -> str:
    """The question itself, or `text` if nothing marks a wrapper."""
    if _MAY_BE_WRAPPED.search(text, 0, len(text) - 1):
        for step in (_from_json, _from_tags, _last_turn, _without_stamps, _without_instructions):
            if (inner := step(text)) != text and (inner := inner.strip()):
                text = inner
    return text


def _from_json(text: str) -> str:
    """The text of a message, or of the last in a list of them that is the user's."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if isinstance(value, dict):
        value = value.get("messages", [value])
    for message in reversed(value) if isinstance(value, list) else ():
        if not isinstance(message, dict) or message.get("role", "user") not in ("user", "human"):
            continue
        if len(message) == 1 or not _ENVELOPE_KEYS.isdisjoint(message):
            inner = next((message[key] for key in _TEXT_KEYS if key in message), None)
            # An escape can spell a lone surrogate, which no model or store takes.
            return inner.encode(errors="replace").decode() if isinstance(inner, str) else text
    return text


def _from_tags(text: str) -> str:
    """What the last <question> holds, and without any <system> block."""
    opened: dict[str, re.Match[str]] = {}
    start, end, asides = 0, len(text), []
    for tag in _TAG.finditer(text):
        name = (tag[2] or tag[3]).lower()
        if not tag[1]:
            opened[name] = tag
        elif (opening := opened.pop(name, None)) and tag[3]:
            asides.append((opening.start(), tag.end()))
        elif opening and not (start and opening.end() < start):  # the innermost
            start, end = opening.end(), tag.start()
    kept = []
    for aside_start, aside_end in sorted(asides):
        if start <= aside_start < end:
            kept.append(text[start:aside_start])
            start = aside_end
    return "".join([*kept, text[start:end]])


def _last_turn(text: str) -> str:
    """The asker's last turn in a transcript, or in a model's chat template."""
    end = len(text)
    for mark in reversed(list(_TURN.finditer(text))):
        if mark.lastindex and (said := text[mark.end() : end]).strip():
            # Amid other text, as in a pasted log, such a label is only a field's name.
            is_framed = end < len(text) or "?" in said or not text[: mark.start()].strip()
            return said if is_framed or _TURN.match(text) or _is_prompt(text) else text
        end = mark.start()
    return text


def _without_stamps(text: str) -> str:
    """Without what says when the question was sent, and by whom."""
    bare = text.strip()
    for stamp in (_OPENING_STAMP, _CLOSING_STAMP, _HEADER, _TODAY_IS):
        bare = stamp.sub("", bare).strip()
    return text if bare == text.strip() else bare


def _without_instructions(text: str) -> str:
    """Without a system prompt, which may stand before the question or after it."""
    paragraphs = _PARAGRAPH_END.split(text.strip())
    if not any(map(_is_prompt, paragraphs)):
        return text
    if others := [each for each in paragraphs if not _is_prompt(each)]:
        return next((each for each in reversed(others) if "?" in each), others[-1])
    # The question shares a paragraph with the prompt. What the asker says first belongs to it.
    sentences = _SENTENCE_END.split(paragraphs[-1])
    own = (s for s in sentences if not _instructs(s) and ("?" in s or _FIRST_PERSON.search(s)))
    return " ".join(own) or (text if _instructs(sentences[-1]) else sentences[-1])


def _is_prompt(paragraph: str) -> bool:
    """Whether it gives the model a role, or is mostly instructions on how to answer."""
    if _PERSONA.match(paragraph):
        return True
    sentences = _SENTENCE_END.split(paragraph)
    instructs = sum(map(_instructs, sentences)) >= max(2, len(sentences) / 2)
    return instructs and _OF_ANSWERING.search(paragraph) is not None


def _instructs(sentence: str) -> bool:
    return not sentence.endswith("?") and _INSTRUCTION.match(sentence) is not None
