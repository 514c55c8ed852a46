"""A memory as a LlamaIndex retriever."""

# ruff: noqa: E402
from retrieval.extras import require

require("llama_index.core", "llama-index")

from typing import Unpack

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from xxhash import xxh3_128_hexdigest

from executors.response import Hit, Response
from planner.checks import refusal
from planner.fields import RECORD_FIELDS
from planner.request import SearchOptions
from retrieval.integrations.retrieving import asearch, metadata_of, search
from retrieval.memory import AsyncMemory, Memory

__all__ = ["MemoryRetriever"]

_FOR_THE_LLM = (*(field.name for field in RECORD_FIELDS if field.cited), "superseded")
_FOR_THE_EMBEDDER = ("title",)


class MemoryRetriever(BaseRetriever):
    """Searches `memory` with the options of its `search`.

    A `Memory` serves sync and async calls, and an `AsyncMemory` async ones only.
    """

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        *,
        callback_manager: CallbackManager | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise refusal("memory", "a Memory or an AsyncMemory", memory)
        super().__init__(callback_manager=callback_manager)
        self._memory = memory
        self._options = options

    # A bundle's embedding is ignored: it comes from LlamaIndex's model, not from the store's.
    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        response = search(self._memory, query_bundle.query_str, self._options)
        return [_node(hit, response) for hit in response.hits]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        response = await asearch(self._memory, query_bundle.query_str, self._options)
        return [_node(hit, response) for hit in response.hits]


class _RecordNode(TextNode):
    @property
    def hash(self) -> str:
        """Fusion merges nodes by hash. TextNode's includes metadata, which varies by query."""
        return xxh3_128_hexdigest(f"{self.id_}\0{self.text}".encode())


def _node(hit: Hit, response: Response) -> NodeWithScore:
    metadata = metadata_of(hit, response)

    def all_but(shown: tuple[str, ...]) -> list[str]:
        return [name for name, value in metadata.items() if name not in shown or not value]

    node = _RecordNode(
        id_=hit.id,
        text=hit.text,
        extra_info=metadata,  # the name under which the constructor declares `metadata`
        excluded_llm_metadata_keys=all_but(_FOR_THE_LLM),
        excluded_embed_metadata_keys=all_but(_FOR_THE_EMBEDDER),
    )
    return NodeWithScore(node=node, score=hit.score)
