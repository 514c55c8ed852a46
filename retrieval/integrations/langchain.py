"""A memory as a LangChain retriever."""

# ruff: noqa: E402
from retrieval.extras import require

require("langchain_core", "langchain")

from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, Field

from executors.response import Response
from retrieval.integrations.retrieving import asearch, metadata_of, search
from retrieval.memory import AsyncMemory, Memory

__all__ = ["MemoryRetriever"]


class MemoryRetriever(BaseRetriever):
    """Searches `memory` with `k` and `search_kwargs`. Options given to `invoke` override them.

    A `Memory` serves sync and async calls, and an `AsyncMemory` async ones only.
    """

    # LangChain's default would drop a misplaced `where=` in silence, and search without it.
    model_config = ConfigDict(extra="forbid")

    memory: Memory | AsyncMemory
    k: int | None = None
    search_kwargs: dict[str, Any] = Field(default_factory=dict)

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return _documents(search(self.memory, query, self._options(options)))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return _documents(await asearch(self.memory, query, self._options(options)))

    def _options(self, overrides: dict[str, Any]) -> dict[str, Any]:
        options = {"k": self.k} | self.search_kwargs | overrides
        options.pop("verbose", None)  # `invoke` reads it, and passes it on too
        return options


def _documents(response: Response) -> list[Document]:
    return [
        Document(id=hit.id, page_content=hit.text, metadata=metadata_of(hit, response))
        for hit in response.hits
    ]
