"""What the schema says beyond what FastAPI reads from the routes: keys and problems."""

from typing import Any

from retrieval.service.problems import MEDIA_TYPE, Problem

ACTION = "x-action"

_MEANINGS = {
    400: "The body is not JSON.",
    401: "The key is missing, unknown or revoked.",
    403: "The policy refused, or could not be evaluated, or the origin is not allowed.",
    404: "Nothing that this key can see has the id.",
    408: "The search's timeout ran out before anything was found.",
    409: "An earlier request with this Idempotency-Key has not finished.",
    413: "The body is too large.",
    415: "The body is not marked as JSON.",
    421: "The host is not allowed.",
    422: "A value is not acceptable. Nothing was changed.",
    429: "The key has sent too many requests.",
    501: "The service lacks the extra that this needs.",
    503: "The store or the model is unavailable.",
}


def problems(*statuses: int) -> dict[str, Any]:
    """A route's `openapi_extra`, with these errors."""
    return {"responses": {str(x): {"$ref": f"#/components/responses/{x}"} for x in statuses}}


KEYED = {"security": [{"key": []}], **problems(*_MEANINGS)}


def complete(schema: dict[str, Any]) -> None:
    """Add the components that `problems` and `KEYED` refer to."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    components = schema["components"]
    components["responses"] = {
        str(status): {"description": meaning, "content": content}
        for status, meaning in _MEANINGS.items()
    }
    components["securitySchemes"] = {
        name: {"type": "http", "scheme": "bearer"} for name in ("key", "metrics_token")
    }
    components["schemas"]["Problem"] = Problem.model_json_schema()
    # FastAPI describes a 422 of its own, which this service never sends.
    for name in ("HTTPValidationError", "ValidationError"):
        del components["schemas"][name]
    for operations in schema["paths"].values():
        for operation in operations.values():
            for status, response in operation["responses"].items():
                if "$ref" in response:
                    operation["responses"][status] = {"$ref": response["$ref"]}
