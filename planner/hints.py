"""What a caller knows of a question's context that the planner has no rule for."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from planner.classify import QuestionClass
from planner.filters import Filter
from planner.links import Links


class Route(NamedTuple):
    """A question with this wording prefers records of these kinds."""

    kinds: tuple[str, ...]
    wording: re.Pattern[str]  # made by `classify.wording`
    framing: frozenset[str] = frozenset()  # words that then say nothing of its topic


@dataclass(frozen=True, slots=True, kw_only=True)
class Hints:
    question_class: QuestionClass | None = None  # a model's opinion, which outweighs the rules
    routes: tuple[Route, ...] = ()
    links: Links = Links()
    summaries: Filter | None = None  # the records that only restate others


NO_HINTS = Hints()
