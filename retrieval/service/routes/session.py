"""The inspector's page, and what it asks first: whose key this is."""

import asyncio
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.keys import Role
from retrieval.service.policy import Action

INSPECTOR = Path(__file__).parent.parent / "inspector"

router = keyed_router("session")
page = APIRouter(include_in_schema=False)


class KeyHolder(BaseModel):
    key_id: str
    tenant: str
    user: str
    groups: list[str]
    role: Role
    actions: list[Action] = Field(description="Those that the policy allows to this key.")


@router.get("/me", openapi_extra=needs(Action.CONNECT))
async def me(caller: Authorised) -> KeyHolder:
    key, allowed = caller.key, await asyncio.gather(*map(caller.may, Action))
    return KeyHolder(
        key_id=key.id,
        tenant=key.tenant,
        user=key.user,
        groups=list(key.groups),
        role=key.role,
        actions=[action for action, is_allowed in zip(Action, allowed, strict=True) if is_allowed],
    )


@page.get("/")
async def inspector() -> FileResponse:
    return FileResponse(INSPECTOR / "index.html")
