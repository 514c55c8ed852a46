"""Finds a draft's unlikely tokens, from log probabilities in the shapes that providers return."""

import math
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise
from typing import Any

from planner.checks import as_float, brief, refusal
from planner.errors import InputError

MAX_TOKENS = 100_000

_TOKEN_LISTS = ("content", "chosen_candidates", "chosenCandidates")  # OpenAI's, then Gemini's
_LOGPROB_NAMES = ("logprob", "log_probability", "logProbability")
_ROUNDING = 1e-3  # servers report a certain token as slightly above 0


def doubtful_characters(draft: str, logprobs: object, threshold: float) -> list[bool]:
    """For each character, whether part of it is in a token less probable than `threshold`.

    Tokens are matched by their bytes, since one character may take several. They may spell more
    than the draft, such as trimmed space or an end marker.
    """
    tokens = [_token(number, item) for number, item in enumerate(_items(logprobs))]
    spelt, wanted = b"".join(token for token, _ in tokens), draft.strip().encode()
    if (start := spelt.find(wanted)) < 0:
        raise _mismatch(wanted, spelt.lstrip())
    flags = b"".join(bytes([chance < threshold]) * len(token) for token, chance in tokens)
    ends = accumulate((len(each.encode()) for each in draft.strip()), initial=start)
    within = [any(flags[begin:end]) for begin, end in pairwise(ends)]
    leading = len(draft) - len(draft.lstrip())
    return [False] * leading + within + [False] * (len(draft) - leading - len(within))


def _items(logprobs: object) -> Iterator[object]:
    tokens, values = _field(logprobs, "tokens"), _field(logprobs, "token_logprobs")
    items = _field(logprobs, *_TOKEN_LISTS) or logprobs
    if isinstance(tokens, list) and isinstance(values, list) and len(tokens) == len(values):
        # The completions API has no probability for the first token of an echoed prompt.
        items = [(token, value or 0.0) for token, value in zip(tokens, values, strict=True)]
    if not isinstance(items, list | tuple):
        raise refusal("logprobs", "a list of (token, logprob), or a choice's `logprobs`", logprobs)
    if len(items) > MAX_TOKENS:
        raise InputError(f"logprobs has {len(items):,} tokens; the limit is {MAX_TOKENS:,}")
    return iter(items)


def _token(number: int, item: object) -> tuple[bytes, float]:
    """Its bytes and its probability."""
    name = f"logprobs[{number}]"
    if isinstance(item, list | tuple) and len(item) == 2:
        token, value = item
    else:
        token, value = _field(item, "bytes", "token"), _field(item, *_LOGPROB_NAMES)
    if isinstance(token, str):
        token = token.encode(errors="replace")
    elif isinstance(token, list) and all(type(x) is int and 0 <= x < 256 for x in token):
        token = bytes(token)
    if not isinstance(token, bytes) or math.isnan(logprob := as_float(value)):
        raise refusal(name, "a token with its logprob", item)
    if logprob > _ROUNDING:
        raise refusal(name, "a logarithm, which is 0 or less", value)
    return token, math.exp(logprob)


def _field(value: object, *names: str) -> Any:
    """The first of these keys or attributes that is set."""
    found = (value.get(n) if isinstance(value, Mapping) else getattr(value, n, None) for n in names)
    return next((each for each in found if each is not None), None)


def _mismatch(wanted: bytes, spelt: bytes) -> InputError:
    at = next(at for at in range(len(wanted)) if wanted[at : at + 1] != spelt[at : at + 1])
    ours, theirs = (brief(each[at : at + 30].decode(errors="replace")) for each in (wanted, spelt))
    return InputError(
        f"the tokens in logprobs do not spell the draft: where it has {ours}, they have {theirs}"
    )
