"""Who and what is linked."""

import json
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field

from retrieval.kinds.graph import Edge, EdgeKind
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.retries import RetryToken, once
from retrieval.service.routes.paging import DEFAULT_LIMIT, Cursor, Limit, Paged, page_of
from retrieval.service.routes.shapes import MAX_BATCH, Counted, Items, Name, RequestBody

router = keyed_router("graph", "/v1/graph")

_READ, _WRITE = needs(Action.GRAPH_READ), needs(Action.GRAPH_WRITE)
_MOST_LINKS = 4
_AN_EDIT = {
    "op": "set_identity_edge_weight",
    "edge_kind": "agent_to_object",
    "subject_id": "Ana",
    "token_id": "Atlas",
    "new_weight": 0.9,
}


class ListedEdge(BaseModel):
    """The slots that its kind does not have are null."""

    edge_kind: EdgeKind
    weight: float
    subject_id: str | None
    related_agent_id: str | None
    object_id: str | None
    token_id: str | None
    sources: list[str] = Field(description="The records that it was extracted from.")


class EdgePage(Paged):
    edges: list[ListedEdge]
    total: int = Field(description="How many edges match, on all pages.")


class ListedNeighbour(BaseModel):
    name: str
    strength: float
    path: list[str]


class NeighbourPage(Paged):
    neighbours: list[ListedNeighbour]


class PatchBody(RequestBody):
    edits: Items[dict[str, Any]] = Field(max_length=MAX_BATCH, examples=[[_AN_EDIT]])


class GraphTick(BaseModel):
    tick: int = Field(description="How many patches have been applied.")


@router.get("/edges", openapi_extra=_READ)
async def list_edges(
    caller: Authorised,
    edge_kind: EdgeKind | None = None,
    subject_id: Name | None = None,
    related_agent_id: Name | None = None,
    object_id: Name | None = None,
    token_id: Name | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> EdgePage:
    """The edges that match all that is given, the strongest first."""
    edges = await caller.memory.graph.edges(
        edge_kind,
        subject_id=subject_id,
        related_agent_id=related_agent_id,
        object_id=object_id,
        token_id=token_id,
    )
    page, after = await page_of(edges, _strongest_first, limit, cursor)
    listed = [ListedEdge(**each._asdict(), sources=list(each.sources)) for each in page]
    return EdgePage(edges=listed, total=len(edges), next_cursor=after)


def _strongest_first(edge: Edge) -> tuple[float, str]:
    kind, weight, *slots = edge
    return -abs(weight), json.dumps([kind, *slots])


@router.get("/neighbours", openapi_extra=_READ)
async def list_neighbours(
    caller: Authorised,
    name: Name,
    depth: Annotated[int, Query(ge=1, le=_MOST_LINKS)] = 1,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> NeighbourPage:
    """The names within `depth` links of one, the strongest first."""
    found = await caller.memory.graph.neighbours(name, depth)
    page, after = await page_of(found, lambda each: (-each.strength, each.name), limit, cursor)
    return NeighbourPage(
        neighbours=[ListedNeighbour(**x._asdict()) for x in page], next_cursor=after
    )


@router.post("/patches", openapi_extra=_WRITE)
async def apply_patch(caller: Authorised, body: PatchBody, token: RetryToken) -> GraphTick:
    """Make a list of edits in order, all or none."""
    return GraphTick(tick=await once(caller, token, lambda: caller.memory.graph.apply(body.edits)))


@router.post("/extract", openapi_extra=_WRITE)
async def extract_edges(caller: Authorised) -> Counted:
    """Link the names that occur together in new public records."""
    return Counted(count=await caller.memory.graph.extract())
