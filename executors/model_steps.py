"""The optional models of a search. Where one fails or is late, the rules' result stands."""

from __future__ import annotations  # or nested functions would evaluate theirs with every call

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from executors.drivers.steps import AwaitableError, Deadline, Steps, call_model, limited
from executors.errors import DeadlineError
from executors.response import StepTrace
from executors.stages.follow_ups import rewritten
from executors.stages.ranking import Ranking
from executors.stages.reranking import rerank_texts, reranked
from executors.trace import Trace, describe
from planner.checks import check_text
from planner.classes import QuestionClass
from planner.plans import Pass, Plan, Purpose
from planner.request import MAX_QUESTION_LENGTH

T = TypeVar("T")

Classifier = Callable[[str], Any]
Rewriter = Callable[[str], Any]
Reranker = Callable[[str, list[str]], Any]


@dataclass(frozen=True, slots=True, kw_only=True)
class Models:
    classifier: Classifier | None = None
    rewriter: Rewriter | None = None
    reranker: Reranker | None = None
    timeout: float | None = None  # seconds for each call


@dataclass(frozen=True, slots=True)
class ModelSteps:
    """The models, as one search uses them."""

    models: Models
    deadline: Deadline
    trace: Trace

    def classify(self, plan: Plan) -> Steps[QuestionClass | None]:
        """A second opinion on `plan`'s question, if the rules were unsure of it."""
        classifier = self.models.classifier
        if not classifier or plan.classification.confidence >= plan.settings.sure_from:
            return None

        def read(returned: object) -> tuple[QuestionClass | None, str]:
            if returned is None:
                return None, "no opinion"
            if returned not in list(QuestionClass):
                raise ValueError(
                    f"expected one of {', '.join(QuestionClass)}, got {returned!r:.60}"
                )
            return QuestionClass(str(returned)), str(returned)

        asking = call_model(classifier, plan.request.question)
        return (yield from self._attempt("classifier", asking, read, None))

    def rewrite(self, plan: Plan) -> Steps[list[Pass]]:
        if not (rewriter := self.models.rewriter) or Purpose.REWRITE not in plan.follow_ups:
            return []

        def read(returned: object) -> tuple[list[Pass], str]:
            passes = rewritten(plan, returned)
            queries = dict.fromkeys(each.query for each in passes)
            for query in queries:
                check_text("a query", query, MAX_QUESTION_LENGTH)
            return passes, ", ".join(map(repr, queries)) or "no other query"

        asking = call_model(rewriter, plan.request.question)
        return (yield from self._attempt("rewriter", asking, read, list[Pass]()))

    def rerank(self, ranking: Ranking) -> Steps[Ranking]:
        reranker, plan = self.models.reranker, ranking.candidates.plan
        if not reranker or plan.request.rerank is False:
            return ranking
        if not (texts := rerank_texts(ranking, reranker)):
            return ranking

        def read(returned: object) -> tuple[Ranking, str]:
            return reranked(ranking, returned, reranker), f"scored {len(texts)} hits"

        asking = call_model(reranker, plan.request.question, texts)
        return (yield from self._attempt("reranker", asking, read, ranking))

    def _attempt(
        self, name: str, asking: Steps[object], read: Callable[[object], tuple[T, str]], fallback: T
    ) -> Steps[T]:
        started, error = time.perf_counter(), None
        try:
            result, outcome = read((yield from limited(asking, self._allowance(name))))
        except AwaitableError:  # a mistake in the program, which every search would repeat
            raise
        except Exception as failure:
            result, outcome, error = fallback, "left to the rules", describe(failure)
            self.trace.degrade(f"the {name}", failure)
        elapsed_ms = (time.perf_counter() - started) * 1000
        self.trace.steps.append(StepTrace(name, outcome, error, elapsed_ms))
        return result

    def _allowance(self, name: str) -> float | None:
        if (left := self.deadline.remaining) is None:
            return self.models.timeout
        if not left:
            raise DeadlineError("the timeout ran out")
        # Passes have yet to run after the other two, and need time as well.
        share = left if name == "reranker" else left / 2
        return min(share, self.models.timeout or share)
