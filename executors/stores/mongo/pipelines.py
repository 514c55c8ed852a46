"""Aggregation pipelines that answer passes on any mongod, in the in-process index's order."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from bson import DatetimeMS

from executors import bm25
from executors.bm25 import TermStatistics
from executors.stores.base import batched
from executors.stores.mongo.documents import binary_vector
from executors.stores.mongo.driver import Document, Pipeline
from executors.stores.mongo.filters import all_of, stored
from executors.stores.mongo.progress import first_recent_revision
from executors.stores.mongo.schema import RECORDS
from executors.stores.rows import Row
from executors.vectors import Vectors

MOST_STAGES = 50  # on Atlas's Free and Flex clusters; nested stages may count too
HAS_VECTORS = {"passages": {"$gt": 0}}

_BY_SEQUENCE = {"sequence": {"$gte": 0}}  # always true; makes the server use the covering index
_NEWEST_FIRST = {"time": -1, "position": -1}
_OLDEST_FIRST = {"time": 1, "position": 1}


def query_vector(vector: Vectors) -> object:
    return binary_vector(vector.astype("<f4").tobytes())


def holding_any(terms: Sequence[str]) -> Document:
    return {"vocabulary": {"$in": list(terms)}}


def by_words(query: Document, statistics: TermStatistics, limit: int) -> Pipeline:
    """BM25 for the terms of `statistics`."""
    weights = [
        {"term": term, "idf": float(bm25.idf(held, statistics.records))}
        for term, held in statistics.frequencies.items()
        if held
    ]
    per_term = bm25.K1 * bm25.B / (statistics.mean_length or 1.0)
    damping = {"$add": [bm25.K1 * (1 - bm25.B), {"$multiply": [per_term, "$length"]}]}
    count = {"$arrayElemAt": ["$counts", "$$at"]}
    term_score = {"$divide": [{"$multiply": ["$$this.idf", count]}, {"$add": [count, damping]}]}
    if_present = {
        "vars": {"at": {"$indexOfArray": ["$vocabulary", "$$this.term"]}},
        "in": {"$cond": [{"$lt": ["$$at", 0]}, 0, term_score]},
    }
    score = {"$sum": {"$map": {"input": {"$literal": weights}, "in": {"$let": if_present}}}}
    return _best(query, score, limit)


def by_meaning(query: Document, vector: Vectors, limit: int) -> Pipeline:
    """The cosine of each record's best passage. Needs MongoDB 8.2."""
    passages = {"$concatArrays": [["$vector"], {"$ifNull": ["$later_vectors", []]}]}
    cosine = {"$similarityDotProduct": ["$$this", query_vector(vector)]}
    return _best(query, {"$max": {"$map": {"input": passages, "in": cosine}}}, limit)


def by_title(query: Document, keys: Sequence[str], limit: int) -> Pipeline:
    titled = all_of(query, {"title_key": {"$in": list(keys)}})
    return _best(titled, {"$strLenCP": "$title_key"}, limit)


def by_time(query: Document, limit: int, *, newest: bool) -> Pipeline:
    order = _NEWEST_FIRST if newest else _OLDEST_FIRST
    return [{"$match": query}, {"$sort": order}, {"$limit": limit}]


def expired(tenant: str, now: datetime) -> Pipeline:
    """The latest expiry that has passed, if any has."""
    return [
        {"$match": {"tenant": tenant, "expires": {"$lte": stored(now)}}},
        {"$sort": {"expires": -1}},
        {"$limit": 1},
        {"$project": {"_id": 0, "expires": 1}},
    ]


def outliving(expiry: DatetimeMS) -> Document:
    return {"expires": {"$not": {"$lte": expiry}}}


def around(scope: Document, anchors: Sequence[Row], reach: int) -> Iterator[Pipeline]:
    """The `reach` records to each side of each anchor in its thread. May repeat records."""
    sides = [
        by_time(
            {**scope, "thread": anchor.thread, **beyond(anchor.time, anchor.position, later=later)},
            reach,
            newest=not later,
        )
        for anchor in anchors
        for later in (False, True)
    ]
    return _unions(sides)


def beyond(time: int, position: int, *, later: bool, at: bool = False) -> Document:
    """The records to one side of a place in the order of time, and with `at` those at it too."""
    test, moment = "$gt" if later else "$lt", DatetimeMS(time)
    by_position = {"position": {f"{test}e" if at else test: position}}
    return {"time": {f"{test}e": moment}, "$or": [{"time": {test: moment}}, by_position]}


def current(
    scope: Document, keyed: Sequence[Row], as_of: datetime | None, *, scoped: bool
) -> Pipeline:
    """The latest record with each of these records' keys. `scoped` if any key has a scope."""
    query = _known(scope, as_of) | {"key": {"$in": list({row.key for row in keyed})}}
    if scoped:
        query["key_scope"] = {"$in": list({row.key_scope for row in keyed})}
    # Grouping by the key alone lets the server skip through its index.
    group = {"key": "$key", "scope": "$key_scope"} if scoped else "$key"
    return [{"$match": query}, {"$sort": {"key": -1, **_NEWEST_FIRST}}, *_first_of_each(group)]


def replacing(scope: Document, ids: Sequence[str], as_of: datetime | None) -> Pipeline:
    """The records that replace one of `ids`, those that replace these, and so on."""
    chain = {
        "from": RECORDS,
        "startWith": {"$literal": list(ids)},
        "connectFromField": "id",
        "connectToField": "replaces",
        "restrictSearchWithMatch": _known(scope, as_of),
        "as": "chain",
    }
    return [
        {"$match": {**scope, "replaces": {"$in": list(ids)}}},
        {"$limit": 1},  # any document will do to start from, and most searches have none
        {"$graphLookup": chain},
        {"$unwind": "$chain"},
        {"$replaceWith": "$chain"},
    ]


def _known(scope: Document, as_of: datetime | None) -> Document:
    return {**scope, **({"time": {"$lte": stored(as_of)}} if as_of else {})}


def _first_of_each(group: object) -> Pipeline:
    return [{"$group": {"_id": group, "record": {"$first": "$$ROOT"}}}, {"$replaceWith": "$record"}]


def frequencies(scope: Document, terms: Sequence[str]) -> Iterator[Pipeline]:
    """Each term's document frequency. One sub-pipeline a term lets the index cover the query."""
    return _unions(
        [
            [
                {"$match": {**scope, "vocabulary": term}},
                {"$group": {"_id": {"$literal": term}, "records": {"$sum": 1}}},
            ]
            for term in terms
        ]
    )


def totals(query: Document) -> Pipeline:
    """Totals for each pair of actor and thread. A single group could exceed 16 MB."""
    is_recent = {"$gte": ["$revision", first_recent_revision()]}
    sums = {
        "records": {"$sum": 1},
        "length": {"$sum": "$length"},
        "size": {"$sum": "$size"},
        "vectors": {"$sum": "$passages"},
        "passages": {"$max": "$passages"},
        "title_key": {"$max": "$title_key"},
        "kinds": {"$addToSet": "$kind"},
        "key_scope": {"$max": "$key_scope"},
        "replaces": {"$max": {"$isArray": "$replaces"}},
        "expires": {"$max": "$expires"},
        "visibility": {"$max": "$visibility"},
        "first_recent": {"$min": {"$cond": [is_recent, "$sequence", None]}},
    }
    return [
        {"$match": all_of(query, _BY_SEQUENCE)},
        {"$group": {"_id": {"actor": "$actor", "thread": "$thread"}, **sums}},
    ]


def rewritten_outside(tenant: str, ids: Sequence[str], scope: Document) -> Pipeline:
    """Those of these records that are not in `scope`, but whose earlier versions may have been."""
    is_rewritten = {"$ne": ["$position", "$revision"]}
    query = {"tenant": tenant, "id": {"$in": list(ids)}, "$nor": [scope], "$expr": is_rewritten}
    return [{"$match": query}, {"$project": {"_id": 0, "actor": 1, "thread": 1, "kind": 1}}]


def any_vector(query: Document) -> Pipeline:
    embedded = all_of(query, _BY_SEQUENCE, HAS_VECTORS)
    return [{"$match": embedded}, {"$limit": 1}, {"$project": {"vector": 1}}]


def _best(query: Document, score: Document, limit: int) -> Pipeline:
    return [
        {"$match": query},
        {"$set": {"score": score}},
        {"$sort": {"score": -1, **_NEWEST_FIRST}},
        {"$limit": limit},
    ]


def _unions(pipelines: Sequence[Pipeline]) -> Iterator[Pipeline]:
    """Join pipelines into as few as MOST_STAGES allows, leaving each room for a projection."""
    longest = max(map(len, pipelines), default=0)
    for first, *rest in batched(pipelines, MOST_STAGES // (longest + 1)):
        yield [*first, *({"$unionWith": {"coll": RECORDS, "pipeline": each}} for each in rest)]
