"""The types that several routes' requests and answers share."""

from typing import Annotated, Any, TypeVar

from fastapi import Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator
from pydantic_core import to_json
from starlette.convertors import PathConvertor, register_url_convertor

from planner.checks import MAX_NAME_LENGTH

T = TypeVar("T")

MAX_BATCH = 1000

Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]
IsoTime = Annotated[str, Field(description="ISO 8601.", examples=["2026-03-09T10:00:00Z"])]
# Otherwise pydantic would describe every bad item, which for a large body takes gigabytes.
Items = Annotated[list[T], Field(fail_fast=True)]
Vector = Annotated[Items[float], Field(min_length=1, max_length=65_536)]
JsonFilter = Annotated[
    dict[str, Any], Field(description="A filter, as in MongoDB.", examples=[{"actor": "Bo"}])
]
FilterQuery = Annotated[str | None, Query(description='A filter as JSON, such as {"actor": "Bo"}.')]


class RequestBody(BaseModel):
    """Checks types and sizes. The library checks the rest, and has the defaults."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, body: object) -> object:
        """Like `Items`, this keeps the number of errors small."""
        if not isinstance(body, dict) or len(body) <= len(known := cls.model_fields):
            return body
        unknown = next(name for name in body if name not in known)
        return {name: body[name] for name in (unknown, *known) if name in body}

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
