"""Reads free spellings, such as "Order Post" or "OrderPost", as lower_snake."""

import re
from enum import StrEnum
from typing import TypeVar

from planner.checks import brief
from retrieval.grammar.errors import GrammarError

Name = TypeVar("Name", bound=StrEnum)

_LOWER_SNAKE = re.compile(r"[a-z][a-z0-9]*(?:_[a-z0-9]+)*")
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def is_lower_snake(value: object) -> bool:
    """Whether it is a letter, then letters and digits, in lower case ASCII words joined by `_`."""
    return isinstance(value, str) and _LOWER_SNAKE.fullmatch(value) is not None


def assert_lower_snake(value: object, name: str = "the value") -> None:
    """Raise GrammarError unless the value is lower_snake. The message calls it `name`."""
    if not is_lower_snake(value):
        raise GrammarError(f"{name} must be lower_snake, such as order_post, got {brief(value)}")


def to_lower_snake(spelt: object) -> str:
    """Its words in lower case, joined by `_`. What is not text has no words."""
    words = _WORD_BREAK.split(spelt) if isinstance(spelt, str) else ()
    return "_".join(word.lower() for word in words if word)


def read_name(field: str, spelt: object, names: type[Name]) -> Name:
    """The enum member for any spelling of its value."""
    try:
        return names(to_lower_snake(spelt))
    except ValueError:
        raise GrammarError(f"unknown {field} {brief(spelt)}: use {', '.join(names)}") from None
