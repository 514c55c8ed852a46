"""A LangChain ensemble of BM25 and FAISS, in memory, fused by reciprocal rank."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_classic.retrievers import EnsembleRetriever
from langchain_community.retrievers import BM25Retriever
from langchain_community.vectorstores import FAISS
from langchain_core.embeddings import Embeddings

from bench.compare.queries import K, Query, Searcher
from bench.compare.systems.records import Record, Tenants, spoken
from planner.text.tokenizer import terms


class _Known(Embeddings):
    def __init__(self, vectors: Mapping[str, list[float]]) -> None:
        self._vectors = vectors

    def embed_query(self, text: str) -> list[float]:
        return self._vectors[text]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self._vectors[text] for text in texts]


@contextmanager
def opened(tenants: Tenants) -> Iterator[Searcher]:
    """An ensemble for each tenant, because its BM25 half cannot filter."""
    vectors: dict[str, list[float]] = {}
    ensembles = {name: _ensemble(list(each), _Known(vectors)) for name, each in tenants.items()}

    def search(query: Query) -> list[str]:
        assert query.tenant
        vectors[query.text] = query.vector.tolist()
        return [each.metadata["id"] for each in ensembles[query.tenant].invoke(query.text)[:K]]

    yield search


def _ensemble(records: Sequence[Record], embeddings: Embeddings) -> Any:
    texts, ids = list(map(spoken, records)), [{"id": record["id"]} for record in records]
    # Our stemming and stop words serve it far better than its default, a split at spaces.
    words = BM25Retriever.from_texts(texts, ids, preprocess_func=terms, k=K)
    pairs = [(text, record["vector"]) for text, record in zip(texts, records, strict=True)]
    meaning = FAISS.from_embeddings(pairs, embeddings, ids).as_retriever(search_kwargs={"k": K})
    return EnsembleRetriever(retrievers=[words, meaning], weights=[0.5, 0.5], id_key="id")
