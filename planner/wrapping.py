"""Takes a question out of what an agent's framework wraps around it.

A wrapper's words would be searched for, and its timestamp read as the time asked about. Losing the
asker's own words is worse, so a step removes only what is unmistakable, and must leave some text.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from planner.text.english import word_set
from planner.text.passages import Span
from planner.text.sentences import sentence_spans

_MAY_BE_WRAPPED = re.compile(r"[\n:<\[({.!]")
# Quick tests, which spare an ordinary question the cutting into sentences.
_MAY_TELL_TODAY = re.compile("today|current|local")
_MAY_INSTRUCT = re.compile(
    "you are|you're|act as|answer|respon|repl[yi]|the user|concise|brief|cite"
)
_ASKS = re.compile(
    r"(?:what|which|who|whose|where|when|why|how|did|does|do (?:i|we|you)|is|are|was|were"
    r"|remind|tell|find|show|list|summari[sz]e)\b",
    re.I,
)

_TEXT_KEYS = ("question", "query", "input", "text", "content", "message", "body", "prompt")
_ENVELOPE_KEYS = word_set("""
    time timestamp ts date sent_at created_at from sender user author channel system instructions
    message_id chat_id user_id
""")
_METADATA = re.compile(
    r"\s*+(?:[\w ]{1,40}\((untrusted) metadata\)|(?:conversation|chat|message) (?:info|metadata)):"
    r"\s*+```(?:json)?\s*+(\{[^`]*+)```",
    re.I,
)

# Names that only a framework uses. The others are as likely to come from a pasted XML file.
_SURE_QUESTION_TAGS = r"user[-_](?:query|question|message|input|request)"
_SURE_ASIDE_TAGS = (
    r"system[-_](?:reminder|prompt|message|instructions?)|environment_(?:details|context)"
)
_TAG = re.compile(
    rf"<(?P<closes>/)?(?P<name>(?P<question>(?P<sure_question>{_SURE_QUESTION_TAGS})"
    rf"|user|question|query|human|message)|(?P<sure_aside>{_SURE_ASIDE_TAGS})"
    r"|(?P<prompt>system|instructions?)|context|metadata|env(?:ironment)?|time(?:stamp)?)"
    r"(?: [^<>]{0,300})?>",
    re.I,
)

_ASKERS = "user(?: (?:question|query|message))?|human|question|query"
_OTHERS = "system(?: prompt)?|developer|instructions?|context"
_TURN = re.compile(
    rf"^[#* ]{{0,5}}(?:(?P<asker>{_ASKERS})|(?P<reply>assistant|ai|answer)|{_OTHERS})"
    r"\*{0,2}:\*{0,2}(?!\S)|(?<=\? )(?P<cue>answer|assistant):\Z",
    re.I | re.M,
)
_TEMPLATE_TURN = re.compile(
    r"<\|(?:im_start\|>|start_header_id\|>)?(?:(?P<asker>user)|system|assistant)(?:\|>|<\|\w+\|>)?"
    r"|(?P<inst>\[INST\]|<</SYS>>)|<<SYS>>|\[/INST\]|<\|\w+\|>"
)

_DATE = r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}"
_ZONE = r"Z|(?:UTC|GMT)(?:[+-]\d\d?(?::\d\d)?)?|(?-i:[A-Z]{1,3}T)|[+-]\d\d:?\d\d"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?: ?[AP]M)?(?: ?(?:{_ZONE})\b)?"
_DAY_OR_MONTH = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|(?:jan|feb)(?:r?uary)?"
    r"|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|(?:sept?|oct|nov|dec)(?:ember|ober)?"
)
# A date or a time, and nothing else.
_MOMENT = (
    rf"(?:(?>(?:{_DATE})T?|{_CLOCK}|\d{{1,4}}(?:st|nd|rd|th)?\b|(?:{_DAY_OR_MONTH}|the|of|at)\b)"
    r"[, ]{0,2}){1,10}"
)
_HAS_CLOCK = re.compile(r"\d:\d\d")
_HAS_YEAR_OR_CLOCK = re.compile(r"\d{4}|\d:\d\d|/\d\d?/")
_CHANNELS = "telegram|signal|slack|whatsapp|discord|imessage|sms|teams|matrix|webchat"
_CHANNEL_STAMP = re.compile(
    rf"\[(?:{_CHANNELS}) (?P<about>[^\[\]\n]{{0,100}}?)(?:{_DATE})[T ]{_CLOCK}\] ?"
    r"(?P<label>(?P<sender>[\w@.-]{1,30}): )?",
    re.I,
)
_OPENING_STAMP = re.compile(
    rf"(?:[\[(]{_MOMENT}[\])]|(?:[a-z]{{3}},? )?(?:{_DATE})[T ]{_CLOCK}(?= [-|–<]|: |\n))"
    r"[-|–: ]*+(?:<[^<>\s]{1,40}>)?",
    re.I,
)
_CLOSING_STAMP = re.compile(rf"[\[(](?:sent|received):? {_MOMENT}[\])]\Z", re.I)
_HEADERS = re.compile(
    r"(?:(?:from|to|sender|channel|chat|thread|session|date|time|timestamp|sent|received"
    r"|time ?zone|(?:message|chat|user)[-_ ]id): [^\n?]{1,120}\n){2,12}",
    re.I,
)
_TODAY_IS = re.compile(
    r"(?:today is|(?:today's|(?:the )?(?:current|local)) (?:date(?:time| and time)?|time)(?: is|:))"
    rf" {_MOMENT}\.?",
    re.I,
)

_PARAGRAPH_END = re.compile(r"\n[ \t\r]*+\n")
_LEAD_IN = r"[-#*> ]{0,4}(?:(?:system(?: prompt)?|instructions)\*{0,2}:\*{0,2} )?(?:please )?"
_PERSONA = re.compile(
    rf"{_LEAD_IN}(?:you are|you're|act as) (?:(?-i:[A-Z])[\w-]{{1,30}}, (?:an?|the)|an?) "
    r"(?:[\w,'-]{1,30} ){0,5}(?:assistant|agent|helper|(?:chat)?bot|ai|language model|copilot"
    r"|companion|concierge|tutor|coach|advis[eo]r|analyst|engineer|expert)"
    r"(?:[.,]|$| (?:for|that|who|with|at|in|named|called|\w{2,20}(?:ing|ed)|built|made)\b)",
    re.I,
)
_INSTRUCTION = re.compile(
    rf"{_LEAD_IN}(?:you (?:must|should|will|have access)|your (?:role|task|job|answers?|replies)"
    r"|always|never|do not|don't|answer|respond|reply|use|be|keep (?:it|your|answers|replies)"
    r"|format|cite|follow|avoid|if you|if the user)\b",
    re.I,
)
_OF_ANSWERING = re.compile(
    r"\b(?:(?:answer|respond|reply) (?:only )?(?:briefly|concisely|politely|truthfully|questions"
    r"|in (?:plain|markdown|json|english|one|a single)|(?:from|using) the)"
    r"|(?:your|keep) (?:answers?|responses?|replies)|if the user|the user's questions?"
    r"|be (?:concise|brief)|cite (?:your )?sources)\b",
    re.I,
)
_PROMPT_SECTION = re.compile(r"\s*+#{1,3} (?:tools|rules|instructions|guidelines|style):?\n", re.I)
_ABOUT_THE_PROMPT = re.compile(
    r"\b(?:th(?:is|at|ese|ose) (?:system )?(?:prompt|rule|instruction|guideline)s?"
    r"|(?:said|wrote|write|say) (?:this|that)\?)",
    re.I,
)
_FIRST_PERSON = re.compile(r"\b(?:I|i(?!\.)|[Mm][ye]|[Ww]e|us|[Oo]ur)\b")
_NAME_OR_NUMBER = re.compile(r"\w,? [A-Z0-9]")


def unwrapped(text: str) -> str:
    """The question itself, or `text` if nothing marks a wrapper."""
    if not _MAY_BE_WRAPPED.search(text, 0, len(text) - 1):
        return text
    inner = _peeled(bare := text.strip())
    return text if inner == bare else _peeled(inner)  # one wrapper may hide another


def _peeled(text: str) -> str:
    for step in (_from_json, _without_metadata, _from_tags, _last_turn, _unstamped, _unprompted):
        text = step(text).strip() or text
    return text


def _from_json(text: str) -> str:
    """The text of a message, or of the last in a list of them that is the user's."""
    if not text.startswith(("{", "[")):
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
        key = next(filter(message.__contains__, _TEXT_KEYS), None)
        if not isinstance(inner := message.get(key), str):
            break
        # A line of a log has a message and a time too, but it asks nothing.
        is_envelope = len(value) == 1 and message.keys() - {key} <= _ENVELOPE_KEYS
        if "role" in message or (is_envelope and (len(message) == 1 or _opens_by_asking(inner))):
            # An escape can spell a lone surrogate, which no model or store takes.
            return inner.encode(errors="replace").decode()
        break
    return text


def _without_metadata(text: str) -> str:
    """Without the labelled blocks of JSON that a chat gateway puts first."""
    start = 0
    while (block := _METADATA.match(text, start)) and (block[1] or '"timestamp"' in block[2]):
        start = block.end()
    return text[start:]


def _from_tags(text: str) -> str:
    """Without any <system> block, and without the tags around the question."""
    if "</" not in text or not (blocks := list(_blocks(text))):
        return text
    outside = _without(text, [(opening.start(), closing.end()) for opening, closing in blocks])
    asked = [(opening, closing) for opening, closing in blocks if opening["question"]]
    cuts = []
    if asked:
        opening, closing = asked[-1]
        is_alone = not outside.strip() or _PERSONA.match(outside)
        inner = text[opening.end() : closing.start()]
        if opening["sure_question"] or (is_alone and _opens_by_asking(inner)):
            cuts = [opening.span(), closing.span()]
    is_framed = bool(cuts)
    for opening, closing in blocks:
        leads = opening["prompt"] and not opening.start() and " " in text[: closing.start()]
        if opening["sure_aside"] or leads or (is_framed and not opening["question"]):
            cuts.append((opening.start(), closing.end()))
    return _without(text, sorted(cuts))


def _blocks(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """The outermost pairs of tags that start a line, or that follow such a pair."""
    opening, end = None, 0
    for tag in _TAG.finditer(text):
        if opening is None:
            at = tag.start()
            if not tag["closes"] and (at == end or text[at - 1] == "\n"):
                opening = tag
        elif tag["closes"] and tag["name"].lower() == opening["name"].lower():
            yield opening, tag
            opening, end = None, tag.end()


def _last_turn(text: str) -> str:
    """The asker's last turn, if the text is a transcript or a chat template that ends with it."""
    is_template = _TEMPLATE_TURN.match(text.removeprefix("<s>")) is not None
    if not (is_template or _TURN.match(text)):
        return text
    marks = list((_TEMPLATE_TURN if is_template else _TURN).finditer(text))
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    turns = [(mark, text[mark.end() : end].strip()) for mark, end in zip(marks, ends, strict=True)]
    mark, said = next((turn for turn in reversed(turns) if turn[1]), turns[0])
    if mark.lastgroup not in ("asker", "inst"):
        return text
    if is_template or any(each.lastgroup in ("reply", "cue") for each in marks):
        return said
    # With no reply, "System:" and "User:" may be the fields of a bug report.
    return said if len(marks) == 1 and _opens_by_asking(said) else text


def _unstamped(text: str) -> str:
    """Without what says when the question was sent."""
    if stamp := _CHANNEL_STAMP.match(text):
        is_topic = stamp["sender"] and stamp["sender"] not in stamp["about"].split()
        text = text[stamp.start("label") if is_topic else stamp.end() :]
    elif (stamp := _OPENING_STAMP.match(text) or _HEADERS.match(text)) and (
        # Before a statement, it dates a pasted log or letter.
        _HAS_CLOCK.search(stamp[0]) and _opens_by_asking(text[stamp.end() :])
    ):
        text = text[stamp.end() :]
    stamp = _CLOSING_STAMP.search(text) if text.endswith(("]", ")")) else None
    if stamp and _HAS_CLOCK.search(stamp[0]):
        text = text[: stamp.start()]
    if not _MAY_TELL_TODAY.search(text.lower()):
        return text
    dates = (_TODAY_IS.fullmatch(text, *span) for span in sentence_spans(text))
    return _without(text, [m.span() for m in dates if m and _HAS_YEAR_OR_CLOCK.search(m[0])])


def _unprompted(text: str) -> str:
    """Without a system prompt, which may stand before the question or after it."""
    if not _MAY_INSTRUCT.search(text.lower()):
        return text
    has_role = _PERSONA.match(text) is not None
    starts = [0, *(gap.end() for gap in _PARAGRAPH_END.finditer(text)), len(text)]
    paragraphs = [
        [(start + first, start + last) for first, last in sentence_spans(text[start:end])]
        for start, end in pairwise(starts)
    ]
    asking = [start for each in paragraphs for start, end in each if _asks(text[start:end])]
    cuts: list[Span] = []
    for spans in filter(None, paragraphs):
        start, end = spans[0][0], spans[-1][1]
        sentences = [text[first:last] for first, last in spans]
        opens = _gives_role(sentences[0]) or (has_role and _PROMPT_SECTION.match(text, start))
        if opens and asking and end <= asking[-1] and not any(map(_is_askers, sentences)):
            cuts.append((start, end))
        else:
            cuts += _instructions(text, spans, has_role=has_role)
    rest = _without(text, cuts)
    return text if not cuts or _ABOUT_THE_PROMPT.search(rest) else rest


def _instructions(text: str, spans: list[Span], *, has_role: bool) -> Iterator[Span]:
    """The runs of a paragraph's sentences that give the model a role, or tell it how to answer."""
    for instructs, group in groupby(spans, lambda span: _instructs(text[span[0] : span[1]])):
        if instructs:
            run = list(group)
            sentences = [text[start:end] for start, end in run]
            of_answering = (has_role or len(run) > 1) and any(map(_OF_ANSWERING.search, sentences))
            if of_answering or any(map(_gives_role, sentences)):
                yield run[0][0], run[-1][1]


def _instructs(sentence: str) -> bool:
    if _INSTRUCTION.match(sentence) and not _is_askers(sentence):
        # "Use the Henderson contract" says what to look for.
        return not _NAME_OR_NUMBER.search(_OF_ANSWERING.sub("", sentence))
    return _gives_role(sentence)


def _gives_role(sentence: str) -> bool:
    return bool(_PERSONA.match(sentence)) and not (sentence.endswith("!") or _is_askers(sentence))


def _is_askers(sentence: str) -> bool:
    return _asks(sentence) or _FIRST_PERSON.search(sentence) is not None


def _asks(sentence: str) -> bool:
    return "?" in sentence or "？" in sentence or _ASKS.match(sentence) is not None


def _opens_by_asking(text: str) -> bool:
    start, end = next(sentence_spans(text), (0, 0))
    return _asks(text[start:end])


def _without(text: str, cuts: Iterable[Span]) -> str:
    """`cuts` are in order, and do not overlap."""
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    kept = (text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return "".join(piece.lstrip(" ") for piece in kept)
