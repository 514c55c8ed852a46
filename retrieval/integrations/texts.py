"""Checks the texts that are passed to a reranker."""

from collections.abc import Sequence

from planner.checks import check_unicode, refusal


def check_texts(texts: Sequence[str]) -> list[str]:
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        raise refusal("texts", "a list of strings", texts)
    return [check_unicode("a text", text) for text in texts]
