"""Finds out which indexes and stages can search a collection. It only reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from executors.drivers.steps import Steps
from executors.stores.mongo.driver import Document, MongoCollection, Pipeline, RefusedError
from executors.stores.mongo.existing.layout import Layout
from executors.stores.mongo.search.indexes import listed_indexes
from executors.stores.mongo.search.stages import fusion
from planner.errors import InputError

FUSIONS = ("$scoreFusion", "$rankFusion")  # best first


class SearchIndex(NamedTuple):
    name: str
    definition: Mapping[str, Any]

    def filters_on(self, path: str, kind: str) -> bool:
        """Whether the index can test a field that holds a "token" or a "date"."""
        if "mappings" in self.definition:
            return kind in _mapped_types(self.definition["mappings"], path)
        return "filter" in _vector_types(self.definition, path)


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    words: SearchIndex | None = None
    vectors: SearchIndex | None = None
    fusion: str | None = None  # the server's best stage for combining the two indexes
    text_index: bool = False  # for `$text`
    dated: bool = False  # whether times are BSON dates, which the server can order
    # Why the "words" or "vectors" index cannot be used at the moment.
    unavailable: Mapping[str, str] = field(default_factory=dict)


def probe_capabilities(collection: MongoCollection, layout: Layout) -> Steps[Capabilities]:
    tenant_type = yield from _stored_type(collection, layout.tenant)
    if tenant_type not in (None, "string", "array"):  # every search would find nothing
        raise InputError(f"tenant= must name a string field, and {layout.tenant} is {tenant_type}")
    if layout.tenant and not tenant_type and (yield from _stored_type(collection, "_id")):
        name = collection.name
        raise InputError(f"tenant= names {layout.tenant}, which no document of {name} has")
    usable: dict[str, SearchIndex] = {}
    unavailable: dict[str, str] = {}
    try:
        listed = (yield from listed_indexes(collection)) or []
    except RefusedError as error:
        listed, unavailable = [], dict.fromkeys(("words", "vectors"), str(error))
    for each in listed:
        if use := _use_of(each["latestDefinition"], layout):
            if each.get("queryable"):
                usable.setdefault(use, SearchIndex(each["name"], each["latestDefinition"]))
            else:
                unavailable[use] = f"the index {each['name']} is {each['status']}"
    plain = yield from collection.list_indexes()
    text_fields = {path for each in plain for path in each.get("weights", ())}
    time_type = yield from _stored_type(collection, layout.time)
    return Capabilities(
        words=usable.get("words"),
        vectors=usable.get("vectors"),
        fusion=(yield from _best_fusion(collection)) if len(usable) == 2 else None,
        text_index=not text_fields.isdisjoint((layout.text, "$**")),
        dated=bool(layout.time) and time_type in (None, "date"),
        unavailable={use: why for use, why in unavailable.items() if use not in usable},
    )


def _best_fusion(collection: MongoCollection) -> Steps[str | None]:
    """Try each stage on inputs that match nothing, which is cheap."""
    for stage in FUSIONS:
        ordering = {"$score": {"score": 1}} if stage == "$scoreFusion" else {"$sort": {"_id": 1}}
        nothing: Pipeline = [{"$match": {"_id": {"$in": []}}}, ordering]
        if (yield from collection.supports([fusion(stage, nothing, nothing), {"$limit": 1}])):
            return stage
    return None


def _stored_type(collection: MongoCollection, path: str | None) -> Steps[str | None]:
    """A field's BSON type, sampled from one document: a full scan would take too long."""
    if path is None:
        return None
    sample: list[Document] = [
        {"$match": {path: {"$ne": None}}},
        {"$limit": 1},
        {"$project": {"type": {"$type": f"${path}"}}},
    ]
    return next((each["type"] for each in (yield from collection.aggregate(sample))), None)


def _use_of(definition: Mapping[str, Any], layout: Layout) -> str | None:
    if "mappings" in definition:
        return "words" if "string" in _mapped_types(definition["mappings"], layout.text) else None
    return "vectors" if "vector" in _vector_types(definition, layout.vector) else None


def _vector_types(definition: Mapping[str, Any], path: str | None) -> set[str]:
    return {each["type"] for each in definition.get("fields", ()) if each["path"] == path}


def _mapped_types(mapping: Mapping[str, Any], path: str) -> set[str]:
    name, _, rest = path.partition(".")
    listed = mapping.get("fields", {}).get(name)
    if listed is None:
        return {"string", "date"} if mapping.get("dynamic") is True else set()
    types = listed if isinstance(listed, list) else [listed]
    if not rest:
        return {each["type"] for each in types}
    inner = (_mapped_types(each, rest) for each in types if each["type"] == "document")
    return next(inner, set())
