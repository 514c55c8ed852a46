"""Searches for a draft's claims, and notes what the evidence does not confirm."""

from dataclasses import dataclass
from typing import Any, Unpack

from executors.drivers.steps import Steps, call
from executors.response import Coverage, Hit, Response
from executors.stages.coverage import JUDGED
from planner.checks import check_share, check_text
from planner.errors import InputError
from planner.request import MAX_QUESTION_LENGTH, SearchOptions
from planner.text.analysis import analyse
from planner.text.tokenizer import terms
from retrieval.checking.claims import Claim, claims_in
from retrieval.checking.logprobs import doubtful_characters
from retrieval.operations import Operations

MAX_CLAIMS = 200


@dataclass(frozen=True, kw_only=True)
class CheckedSentence:
    """A sentence at `draft[start:end]`. Its coverage says that memory speaks of it, not agrees."""

    text: str
    start: int
    end: int
    query: str
    masked: tuple[str, ...]  # the words with an unlikely token
    unconfirmed: tuple[str, ...]  # the words in doubt that no current best hit has
    response: Response

    @property
    def hits(self) -> tuple[Hit, ...]:
        return self.response.hits

    @property
    def coverage(self) -> Coverage:
        return self.response.coverage

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        lists = {"masked": list(self.masked), "unconfirmed": list(self.unconfirmed)}
        return vars(self) | lists | {"response": self.response.to_dict()}


def check(
    operations: Operations,
    draft: str,
    logprobs: object = None,
    *,
    threshold: float = 0.4,
    **options: Unpack[SearchOptions],
) -> Steps[list[CheckedSentence]]:
    """Evidence for each sentence with a token less probable than `threshold`, which is masked.

    With no `logprobs`, for each sentence that states something. `k` is 3 unless it is given.
    """
    check_text("the draft", draft, MAX_QUESTION_LENGTH)
    claims = yield from call(_claims, draft, logprobs, check_share("threshold", threshold))
    if options.get("k") is None:
        options["k"] = JUDGED
    if not claims:  # bad options must not go unnoticed until a draft is in doubt
        yield from operations.prepare(draft, None, options)
    responses = yield from operations.search_many([each.query for each in claims], **options)
    checked = (_checked(draft, *each) for each in zip(claims, responses, strict=True))
    return (yield from call(list, checked))


def _claims(draft: str, logprobs: object, threshold: float) -> list[Claim]:
    doubtful = None if logprobs is None else doubtful_characters(draft, logprobs, threshold)
    claims = list(claims_in(draft, doubtful))
    if len(claims) > MAX_CLAIMS:
        raise InputError(
            f"the draft has {len(claims):,} sentences to check; the limit is {MAX_CLAIMS}"
        )
    return claims


def _checked(draft: str, claim: Claim, response: Response) -> CheckedSentence:
    best = response.hits[:JUDGED]
    shown = (f"{x.actor or ''}\n{x.title or ''}\n{x.passage}" for x in best if not x.superseded)
    held = set(analyse("\n".join(shown)).terms)
    return CheckedSentence(
        text=draft[claim.start : claim.end],
        start=claim.start,
        end=claim.end,
        query=claim.query,
        masked=claim.masked,
        unconfirmed=tuple(dict.fromkeys(x for x in claim.doubted if not held.issuperset(terms(x)))),
        response=response,
    )
