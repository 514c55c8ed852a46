"""A question and the caller's options, validated and normalised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import StrEnum
from functools import partial
from typing import Any, TypedDict, Unpack, cast

from planner.checks import (
    check_count,
    check_flag,
    check_name,
    check_seconds,
    check_share,
    check_text,
    refusal,
)
from planner.errors import InputError
from planner.filters import Filter, Where
from planner.times import TimeLike, Window, ZoneLike, read_time, read_zone
from planner.wrapping import unwrapped

DEFAULT_TENANT = "default"
MAX_QUESTION_LENGTH = 20_000
MAX_K = 10_000
MAX_QUERIES = 8


class Mode(StrEnum):
    DIRECT = "direct"
    AUTO = "auto"
    AGENTIC = "agentic"


_ROUNDS = {Mode.DIRECT: 1, Mode.AUTO: 2, Mode.AGENTIC: 3}


class SearchOptions(TypedDict, total=False):
    """The options of a search, as docs/search.md describes them. None means the default."""

    k: int | None
    mode: Mode | str | None
    max_rounds: int | None
    now: TimeLike | None
    tz: ZoneLike | None
    since: TimeLike | None
    until: TimeLike | None
    as_of: TimeLike | None
    where: Where | Filter | None
    prefer: Where | Filter | None
    kinds: Sequence[str] | None
    exact_evidence: bool | None
    min_score: float | None
    relax: bool | None
    diversity: float | None
    rerank: bool | None
    timeout: float | None
    asker: str | None
    queries: Sequence[str] | None


@dataclass(frozen=True, init=False)
class Request:
    """What the caller wants. A bad option fails here, before anything is planned or run."""

    question: str  # without any prompt or envelope that it came in
    tenant: str
    k: int
    mode: Mode
    max_rounds: int
    now: datetime | None
    tz: tzinfo
    since: datetime | None
    until: datetime | None
    as_of: datetime | None
    where: Filter
    prefer: Filter
    kinds: tuple[str, ...] | None
    exact_evidence: bool
    min_score: float | None
    relax: bool | None
    diversity: float | None
    rerank: bool | None
    timeout: float | None
    asker: str | None
    queries: tuple[str, ...] | None

    def __init__(
        self, question: str, *, tenant: str = DEFAULT_TENANT, **options: Unpack[SearchOptions]
    ) -> None:
        if not SearchOptions.__optional_keys__.issuperset(options):
            unknown = min(options.keys() - SearchOptions.__optional_keys__)
            known = ", ".join(SearchOptions.__annotations__)
            raise UnknownOptionError(f"unknown search option {unknown!r}: use {known}")

        fields = _DEFAULTS.copy()
        zone = options.pop("tz", None)
        fields["tz"] = tz = UTC if zone is None else read_zone(zone)
        given = check_text("the question", question, MAX_QUESTION_LENGTH)
        fields["question"] = unwrapped(given)
        if fields["question"] != given:
            fields["_wrapped"] = True  # no field, but in the cache's key, since it adds a note
        fields["tenant"] = tenant if tenant is DEFAULT_TENANT else check_name("tenant", tenant)
        for name, value in options.items():
            if value is None:
                continue
            if name in _CHECKS:
                fields[name] = _CHECKS[name](name, value)
            elif name in ("where", "prefer"):
                fields[name] = Filter.parse(cast(Where, value), tz)
            else:
                fields[name] = read_time(value, tz, name)
        fields["max_rounds"] = min(fields["max_rounds"], _ROUNDS[fields["mode"]])
        object.__setattr__(self, "__dict__", fields)
        if self.since and self.until:
            Window(self.since, self.until)  # raises if they are in the wrong order


def was_wrapped(request: Request) -> bool:
    """Whether some of the caller's text was set aside."""
    return "_wrapped" in vars(request)


class UnknownOptionError(InputError, TypeError):
    """Also a TypeError, which is what Python raises for an unknown keyword."""


def _check_mode(name: str, value: object) -> Mode:
    try:
        return Mode(str(value))
    except ValueError:
        raise refusal(name, f"one of {', '.join(Mode)}", value) from None


def _check_kinds(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise refusal(name, "a list of kinds, the most wanted first", value)
    return tuple(dict.fromkeys(check_name("a kind", kind) for kind in value))


def _check_queries(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_QUERIES:
        raise refusal(name, f"a list of at most {MAX_QUERIES} other wordings", value)
    return tuple(dict.fromkeys(check_text("a query", each, MAX_QUESTION_LENGTH) for each in value))


_CHECKS: dict[str, Callable[[str, object], object]] = {
    "k": partial(check_count, most=MAX_K),
    "mode": _check_mode,
    "max_rounds": check_count,
    "kinds": _check_kinds,
    "exact_evidence": check_flag,
    "min_score": check_share,
    "relax": check_flag,
    "diversity": check_share,
    "rerank": check_flag,
    "timeout": check_seconds,
    "asker": check_name,
    "queries": _check_queries,
}
_DEFAULTS: dict[str, Any] = dict.fromkeys(SearchOptions.__annotations__) | {
    "k": 10,
    "mode": Mode.AUTO,
    "max_rounds": max(_ROUNDS.values()),
    "where": Filter(),
    "prefer": Filter(),
    "exact_evidence": False,
}
