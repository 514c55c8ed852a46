"""Lists options. Unlike the /oak routes, this one is always there."""

from base64 import b64encode
from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from retrieval.kinds.options import Option, Outcomes
from retrieval.service.gate import Authorised, keyed_router, needs
from retrieval.service.policy import Action
from retrieval.service.routes.paging import DEFAULT_LIMIT, Cursor, Limit, Paged, page_of

router = keyed_router("options")


class ListedOption(BaseModel):
    id: str
    description: str
    payload: str = Field(description="Base64.")
    utility: float
    tau: float = Field(description="Its lifetime in seconds, if options expire.")
    start_state: str | list[float] | None
    final_state: str | list[float] | None
    outcomes: Outcomes | None
    uses: int
    created: datetime
    renewed: datetime
    expired: bool

    @classmethod
    def of(cls, option: Option) -> Self:
        return cls.model_validate(vars(option) | {"payload": b64encode(option.payload).decode()})


class OptionPage(Paged):
    options: list[ListedOption]


@router.get("/options", openapi_extra=needs(Action.OPTIONS_READ))
async def list_options(
    caller: Authorised, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> OptionPage:
    """By utility, the highest first."""
    options = await caller.memory.options.list()
    page, after = await page_of(options, lambda each: (-each.utility, each.id), limit, cursor)
    return OptionPage(options=list(map(ListedOption.of, page)), next_cursor=after)
