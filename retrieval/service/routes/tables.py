"""The typed rows of agents' runs."""

from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field

from planner.checks import json_from
from retrieval.runs.appending import DEFAULT_RUN
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.retries import RetryToken
from retrieval.service.routes.paging import DEFAULT_LIMIT, Cursor, Limit, Paged
from retrieval.service.routes.shapes import (
    MAX_BATCH,
    Counted,
    FilterQuery,
    Items,
    Name,
    RequestBody,
)
from retrieval.tables import ColumnDescriptor, TableName, list_tables

router = keyed_router("tables")

_READ = needs(Action.TABLES_READ)


class AppendBody(RequestBody):
    rows: Items[dict[str, Any]] = Field(
        max_length=MAX_BATCH, description="Each has the columns that GET /v1/tables lists."
    )
    run: Name = DEFAULT_RUN
    id: Name | None = Field(None, description="If the run's table has it, nothing is stored.")


class TableList(BaseModel):
    tables: dict[str, list[ColumnDescriptor]]


class RunList(BaseModel):
    runs: dict[str, dict[str, int]] = Field(description="How many rows each has in each table.")


class TablePage(Paged):
    rows: list[dict[str, Any]]


@router.get("/tables", openapi_extra=_READ)
async def describe_tables() -> TableList:
    """The columns of each table."""
    return TableList(tables={each.name: list(each.columns) for each in list_tables()})


@router.get("/tables/{table}", openapi_extra=_READ)
async def read_rows(
    caller: Authorised,
    table: TableName,
    run: Name | None = None,
    where: FilterQuery = None,
    record: Name | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> TablePage:
    """By run, by tick, and then as appended. `record` is the id of a search's hit."""
    matching = json_from("where", where)
    page = await caller.memory.tables.read(
        table, where=matching, run=run, record=record, limit=limit, cursor=cursor
    )
    rows = [row.model_dump(mode="json") for row in page]
    return TablePage(rows=rows, next_cursor=page.next_cursor)


@router.post(
    "/tables/{table}", status_code=HTTPStatus.CREATED, openapi_extra=needs(Action.TABLES_WRITE)
)
async def append_rows(
    caller: Authorised, table: TableName, body: AppendBody, token: RetryToken
) -> Counted:
    """Check every row, and store all or none."""
    count = await caller.memory.tables.append(table, body.rows, run=body.run, id=body.id or token)
    return Counted(count=count)


@router.get("/runs", openapi_extra=_READ)
async def list_runs(caller: Authorised) -> RunList:
    return RunList(runs=await caller.memory.tables.runs())


@router.delete("/runs/{run:text}", openapi_extra=needs(Action.TABLES_DELETE))
async def delete_run(caller: Authorised, run: Name) -> Counted:
    """Erase the run's rows that this key sees, and their records."""
    return Counted(count=await caller.memory.tables.delete_run(run))
