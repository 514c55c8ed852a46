"""What the tools `search` and `context` do."""

from typing import Any

from executors.drivers.steps import Steps
from retrieval.context import gathering
from retrieval.integrations.tools.results import search_result
from retrieval.operations import Operations

DEFAULT_K = 10
DEFAULT_BUDGET = 1000


def search(operations: Operations, query: str, k: int = DEFAULT_K, **options: Any) -> Steps[str]:
    response = yield from operations.search(query, k=k, **options)
    return search_result(response, operations.backend.tz)


def context(
    operations: Operations, query: str, budget: int = DEFAULT_BUDGET, **options: Any
) -> Steps[str]:
    found = yield from gathering.context(operations, query, budget=budget, **options)
    advice = " A larger budget or a narrower question may show more." * found.truncated
    return f"{found.text}\nCoverage: {found.coverage}.{advice}".lstrip()
