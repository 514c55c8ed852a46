"""Quick construction of frozen dataclasses, whose own `__init__` makes a call for each field."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def quick_constructor(cls: Callable[P, T]) -> Callable[P, T]:
    """For a keyword-only dataclass with no slots, default factories or `__post_init__`."""

    def construct(*_: P.args, **fields: P.kwargs) -> T:
        instance: Any = object.__new__(cls)  # type: ignore[arg-type]
        object.__setattr__(instance, "__dict__", fields)
        return instance  # type: ignore[no-any-return]

    return construct


def altered(value: T, **changes: object) -> T:
    """Like dataclasses.replace, but quicker, since it runs no __init__."""
    changed = object.__new__(type(value))
    object.__setattr__(changed, "__dict__", value.__dict__ | changes)
    return changed
