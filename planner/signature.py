"""Canonical forms of a request, for cache keys and plan signatures."""

import json
import re
from datetime import datetime

from planner.filters import Filter
from planner.question.dating import age_of, time_phrases
from planner.question.reading import Reading
from planner.question.topic import MOST_NAMES
from planner.request import Request
from planner.settings import Settings
from planner.text.english import NEGATIONS, word_set
from planner.text.tokenizer import terms, tokens

# Words that change a question's meaning but hardly move its embedding.
_PIVOTS = word_set("""
    who whom whose where when why how before after more less most least first last best worst
    i my we our you your from off up down over under above below since until against
    into out or all some few only he him his she her they their
    one two three four five six seven eight nine ten second third twice
    can could may might must shall should will would ought need needs
""")
_NOT_CONDITIONS = frozenset({"question", "now", "timeout"})
_SAME_PIVOT = {
    "my": "i",
    "our": "we",
    "your": "you",
    "whom": "who",
    "his": "he",
    "him": "he",
    "her": "she",
    "their": "they",
}
_SIGN = re.compile(r"[<>=+%$€£¥≤≥≠]|(?<!\w)-(?=\d)")


def canonical(request: Request, settings: Settings) -> bytes:
    """Everything in a request that decides its answer, as JSON. Time windows replace `now`."""
    return to_json([request.question, _conditions(request, settings)]).encode()


def paraphrase_guard(request: Request, reading: Reading, settings: Settings) -> bytes:
    """Everything that must be equal before two similar questions may share a response."""
    words = tokens(request.question)
    capped = MOST_NAMES in (len(reading.names), len(reading.identifiers))
    return to_json(
        [
            _conditions(request, settings),
            reading.classification.main,
            (reading.dates_conversation, reading.order, reading.threads, reading.kinds),
            sum(word in NEGATIONS or word.endswith("n't") for word in words),
            sorted({_SAME_PIVOT.get(word, word) for word in words if word in _PIVOTS}),
            [word for word in words if re.search(r"\d", word)],
            reading.identifiers,
            _SIGN.findall(request.question),
            (reading.actors, reading.excluded, reading.codes.ids, reading.beside),
            reading.tense and reading.tense.when,
            reading.names,
            reading.associations,
            words if capped else _order_of_names(request.question, reading),
        ]
    ).encode()


def _conditions(request: Request, settings: Settings) -> list[object]:
    options = {
        name: value
        for name, value in vars(request).items()
        if value is not None and name not in _NOT_CONDITIONS
    }
    windows = [
        (each.window, age_of(each.window, request.now))
        for text in (request.question, *(request.queries or ()))
        for each in time_phrases(text, request)
    ]
    return [options, windows, settings.digest]


def _order_of_names(question: str, reading: Reading) -> list[str]:
    named = {*terms(" ".join(reading.actors)), *(term for name in reading.names for term in name)}
    return [term for term in terms(question) if term in named]


def _plain(value: object) -> object:
    if isinstance(value, Filter):
        return value.to_dict() if value.clauses else {}
    return value.isoformat() if isinstance(value, datetime) else repr(value)


to_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_plain).encode
