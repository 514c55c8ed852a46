"""Searches for a draft's claims, and notes what the evidence does not confirm."""

from dataclasses import dataclass
from typing import Any, Unpack

from executors.drivers.steps import Steps, call
from executors.response import Coverage, Hit, Response
from executors.stages.coverage import JUDGED
from planner.checks import check_share, check_text
from planner.errors import InputError
from planner.frozen import altered
from planner.request import MAX_QUESTION_LENGTH, SearchOptions
from planner.text.analysis import analyse
from planner.text.tokenizer import terms
from planner.weights import Calibration
from retrieval.checking.claims import Claim, claims_in
from retrieval.checking.logprobs import doubtful_characters
from retrieval.checking.polarity import opposed_words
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
    unconfirmed: tuple[str, ...]  # words that the current best hits lack, or differ on by a "not"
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
    calibration = operations.backend.settings.calibration
    checked = (_checked(draft, *each, calibration) for each in zip(claims, responses, strict=True))
    return (yield from call(list, checked))


def _claims(draft: str, logprobs: object, threshold: float) -> list[Claim]:
    doubtful = None if logprobs is None else doubtful_characters(draft, logprobs, threshold)
    claims = list(claims_in(draft, doubtful))
    if len(claims) > MAX_CLAIMS:
        raise InputError(
            f"the draft has {len(claims):,} sentences to check; the limit is {MAX_CLAIMS}"
        )
    return claims


def _checked(
    draft: str, claim: Claim, response: Response, calibration: Calibration
) -> CheckedSentence:
    text = draft[claim.start : claim.end]
    best = [hit for hit in response.hits[:JUDGED] if not hit.superseded]
    shown = (part for x in best for part in (x.actor, x.title, x.passage, *x.keywords) if part)
    held = set(analyse("\n".join(shown)).terms)
    missing = [word for word in claim.doubted if not held.issuperset(terms(word))]
    if opposed := opposed_words(text, best):
        response = _disputed(response, calibration)
    return CheckedSentence(
        text=text,
        start=claim.start,
        end=claim.end,
        query=claim.query,
        masked=claim.masked,
        unconfirmed=tuple(dict.fromkeys(opposed + missing)),
        response=response,
    )


def _disputed(response: Response, calibration: Calibration) -> Response:
    """A model reads direct coverage as confirmation."""
    notes = (*response.notes, "the sentence and its evidence differ by a negation")
    if response.coverage is not Coverage.DIRECT:
        return altered(response, notes=notes)
    return altered(response, notes=notes, coverage=Coverage.PARTIAL, confidence=calibration.partial)
