"""Chooses the principles that fit a question and a budget. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from executors.vectors import Vectors
from retrieval.context.tokens import estimate_tokens
from retrieval.kinds.principles.facts import Band, Fact, Principle


class IndexedFact(NamedTuple):
    """A fact, with its record's terms and vectors."""

    fact: Fact
    terms: frozenset[str]
    vectors: Vectors | None


class Relevance(NamedTuple):
    cosine: float  # of its closest passage; 0 without vectors
    share: float  # of the question's terms

    @classmethod
    def of(cls, stored: IndexedFact, terms: frozenset[str], vector: Vectors | None) -> "Relevance":
        share = len(terms & stored.terms) / (len(terms) or 1)
        if vector is None or stored.vectors is None:
            return cls(0.0, share)
        return cls(float((stored.vectors @ vector).max()), share)

    @property
    def score(self) -> float:
        return self.cosine + self.share


@dataclass(frozen=True, kw_only=True)
class Introspection:
    """Every bound, then the other facts that fit the budget. Each group is best first."""

    principles: tuple[Principle, ...]
    tokens: int  # of their wordings
    budget: int
    omitted: int  # facts that passed the threshold and did not fit

    @property
    def over_budget(self) -> bool:
        """The bounds alone exceed the budget. They are all here nonetheless."""
        return self.tokens > self.budget

    @property
    def lines(self) -> tuple[str, ...]:
        return tuple(each.line for each in self.principles)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def introspection(ranked: Sequence[Principle], min_weight: float, budget: int) -> Introspection:
    bounds = [each for each in ranked if each.band is Band.BOUND]
    others = [each for each in ranked if each.band is not Band.BOUND and each.weight >= min_weight]
    fitted = fitting(others, budget - _tokens(bounds))
    chosen = (*bounds, *fitted)
    return Introspection(
        principles=chosen, tokens=_tokens(chosen), budget=budget, omitted=len(others) - len(fitted)
    )


def fitting(ranked: Iterable[Principle], room: int) -> list[Principle]:
    """The principles that fit whole. None is cut, since half of one may say the opposite."""
    fitted = []
    for each in ranked:
        if (cost := estimate_tokens(each.wording)) <= room:
            fitted.append(each)
            room -= cost
    return fitted


def _tokens(principles: Iterable[Principle]) -> int:
    return sum(estimate_tokens(each.wording) for each in principles)
