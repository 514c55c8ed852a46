"""Context for planning that comes from the store or a model, not from the question."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from planner.classes import QuestionClass
from planner.filters import Filter
from planner.question.links import Links
from planner.text.english import BASE_FORMS


class Route(NamedTuple):
    """A question with this wording prefers records of these kinds."""

    kinds: tuple[str, ...]
    wording: re.Pattern[str]  # made by `wording.wording`

    def framing(self, line: str) -> Iterator[str]:
        """The base forms of the words that matched, which are not part of the topic."""
        at = 0
        while match := self.wording.search(line, at):
            yield from (BASE_FORMS.get(word, word) for word in match.group().split())
            at = match.end() - 1  # the next match may begin with this one's last space


@dataclass(frozen=True, slots=True, kw_only=True)
class Hints:
    question_class: QuestionClass | None = None  # a model's opinion, which outweighs the rules
    routes: tuple[Route, ...] = ()
    links: Links = Links()
    summaries: Filter | None = None  # the records that only restate others


NO_HINTS = Hints()
