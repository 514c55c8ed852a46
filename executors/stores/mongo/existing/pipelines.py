"""Pipelines over a collection's own indexes. `query` is always tested again after an index."""

import re

from executors.stores.mongo.driver import Document, Pipeline
from executors.stores.mongo.existing.layout import SCORE

FUSIONS = ("$scoreFusion", "$rankFusion")  # best first

# `$text` would read these as a phrase, a negation, an escape, and the end of the query.
_TEXT_SYNTAX = re.compile(r'["\-\\\0]')


def narrowed(search: Document, query: Document, limit: int) -> Pipeline:
    return [search, {"$match": query}, {"$limit": limit}]


def scored(pipeline: Pipeline, score: str) -> Pipeline:
    return [*pipeline, {"$set": {SCORE: {"$meta": score}}}]


def by_text_index(words: str, query: Document, limit: int) -> Pipeline:
    return [
        {"$match": {"$text": {"$search": _TEXT_SYNTAX.sub(" ", words)}, **query}},
        {"$sort": {SCORE: {"$meta": "textScore"}}},
        {"$limit": limit},
    ]


def by_time(path: str, query: Document, limit: int, *, newest: bool) -> Pipeline:
    return [
        {"$match": {"$and": [query, {path: {"$type": "date"}}]}},
        {"$sort": {path: -1 if newest else 1}},
        {"$limit": limit},
    ]


def fused(stage: str, by_words: Pipeline, by_meaning: Pipeline, limit: int) -> Pipeline:
    inputs: Document = {"pipelines": {"words": by_words, "meaning": by_meaning}}
    if stage == "$scoreFusion":
        inputs["normalization"] = "minMaxScaler"
    return [{stage: {"input": inputs}}, {"$limit": limit}]


def fusion_trial(stage: str) -> Pipeline:
    """A pipeline that matches nothing, to test cheaply whether the server has `stage`."""
    ordering = {"$score": {"score": 1}} if stage == "$scoreFusion" else {"$sort": {"_id": 1}}
    nothing: Pipeline = [{"$match": {"_id": {"$in": []}}}, ordering]
    return fused(stage, nothing, nothing, 1)
