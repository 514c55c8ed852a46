"""Parses a chat model's reply: lenient about the text around the data, strict about the data."""

import ast
import json
import re
from contextlib import suppress

from planner.classes import QuestionClass

_FENCE = re.compile(r"^ *```[a-zA-Z]*\s(.*?)```\s*$", re.S | re.M)
_OPENING = re.compile(r"[\[{]")
_LIST_ITEM = re.compile(r"^ *(?:[-*•]|\d+[.)]) +(.+)", re.M)
_QUOTES = "\"'`*"


class ReplyError(ValueError):
    """Says what was expected, and never repeats the reply."""


def read_class(reply: str) -> QuestionClass:
    text = _answer(reply)
    name = _unwrapped(_data(text), "class") or text
    if isinstance(name, str):
        with suppress(ValueError):
            return QuestionClass(re.sub("[- ]", "_", name.strip().strip(f"{_QUOTES}.").lower()))
    raise ReplyError(f"one of {', '.join(QuestionClass)}")


def read_queries(reply: str) -> list[str]:
    text = _answer(reply)
    queries = _unwrapped(_data(text), "queries")
    if queries is None:
        queries = [item.strip().strip(_QUOTES) for item in _LIST_ITEM.findall(text)] or None
    if not isinstance(queries, list) or not all(isinstance(query, str) for query in queries):
        raise ReplyError("a list of queries")
    return [query.strip() for query in queries if query.strip()]


def read_scores(reply: str, count: int) -> list[float]:
    """From an object with the keys 1 to `count`, or a list in that order."""
    scores = _unwrapped(_data(_answer(reply)), "scores")
    if not isinstance(scores, list | dict):
        raise ReplyError(f"{count} scores")
    if len(scores) != count:
        raise ReplyError(f"{count} scores, not {len(scores)}")
    if isinstance(scores, dict):
        by_number = {str(number): score for number, score in scores.items()}
        scores = [by_number.get(str(number)) for number in range(1, count + 1)]
    return [_share(score, number) for number, score in enumerate(scores, 1)]


def _share(score: object, number: int) -> float:
    if isinstance(score, int | float | str) and not isinstance(score, bool):
        with suppress(ValueError, OverflowError):
            if 0 <= float(score) <= 1:
                return float(score)
    raise ReplyError(f"a score from 0 to 1 for text {number}")


def _answer(reply: str) -> str:
    """The reply without a reasoning model's <think> block, or any prose around a code fence."""
    text = reply.rpartition("</think>")[2]
    return fenced[1] if (fenced := _FENCE.search(text)) else text


def _data(text: str) -> object:
    """The first JSON value in `text`, or None. Single quotes and trailing commas are accepted."""
    if not (opening := _OPENING.search(text)):
        return None
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text, opening.start())[0]
    end = max(text.rfind("]"), text.rfind("}")) + 1
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ast.literal_eval(text[opening.start() : end])
    return None


def _unwrapped(data: object, field: str) -> object:
    return data.get(field, data) if isinstance(data, dict) else data
