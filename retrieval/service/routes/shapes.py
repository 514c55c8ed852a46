"""The types that several routes' requests and answers share."""

from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import to_json
from starlette.convertors import PathConvertor, register_url_convertor

from planner.checks import MAX_NAME_LENGTH

MAX_BATCH = 1000

Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]
IsoTime = Annotated[str, Field(description="ISO 8601.", examples=["2026-03-09T10:00:00Z"])]
Vector = Annotated[list[float], Field(min_length=1, max_length=65_536)]
JsonFilter = Annotated[
    dict[str, Any], Field(description="A filter, as in MongoDB.", examples=[{"actor": "Bo"}])
]
FilterQuery = Annotated[str | None, Query(description='A filter as JSON, such as {"actor": "Bo"}.')]


class RequestBody(BaseModel):
    """Checks types and sizes. The library checks the rest, and has the defaults."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    def given(self, *, without: set[str] | None = None) -> dict[str, Any]:
        """The fields that the request has, null ones too."""
        return {name: getattr(self, name) for name in self.model_fields_set - (without or set())}


class JsonAnswer(JSONResponse):
    """What the library has made into JSON values, which FastAPI need not check and copy again."""

    def render(self, content: object) -> bytes:
        return to_json(content)


class Identified(BaseModel):
    id: str


class Counted(BaseModel):
    count: int = Field(description="How many records or rows this affected.")


class _AnyText(PathConvertor):
    """An id may hold slashes and line breaks."""

    regex = r"[\s\S]+"


register_url_convertor("text", _AnyText())
