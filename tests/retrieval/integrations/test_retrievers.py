"""The LangChain and LlamaIndex retrievers, in the real frameworks."""

import asyncio
import importlib
import json
import sys
import threading

import pytest
from langchain_core.runnables import ConfigurableField
from langchain_tests.integration_tests import RetrieversIntegrationTests
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import RetrieverQueryEngine
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.core.schema import MetadataMode

from retrieval import AsyncMemory, Embedder, InputError, Memory, StoreError
from retrieval.integrations import langchain, llama_index
from tests.models import MODEL, embed
from tests.retrieval.integrations.team import DECISION, QUESTION, RECORDS, expected_metadata


@pytest.fixture(autouse=True)
def offline(monkeypatch, memory):
    """Once the model has been fetched for `memory`."""
    for prefix in ("LANGSMITH", "LANGCHAIN"):
        monkeypatch.setenv(f"{prefix}_TRACING_V2", "false")

    def connect(_, address):
        pytest.fail(f"a connection to {address} was attempted")

    monkeypatch.setattr("socket.socket.connect", connect)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def memory(path):
    with Memory(path, embedder=MODEL) as memory:
        memory.add_many(RECORDS)
        yield memory


class LangChain:
    def __init__(self, memory, **options):
        retriever = langchain.MemoryRetriever(memory=memory, search_kwargs=options)
        self.retrieve, self.aretrieve = retriever.invoke, retriever.ainvoke


class LlamaIndex:
    def __init__(self, memory, **options):
        retriever = llama_index.MemoryRetriever(memory, **options)
        self.retrieve, self.aretrieve = retriever.retrieve, retriever.aretrieve


@pytest.fixture(params=[LangChain, LlamaIndex])
def framework(request):
    return request.param


def ids(results):
    return [each.metadata["id"] for each in results]


def test_every_field_is_kept_and_none_clashes(framework, memory):
    response = memory.search(QUESTION)

    results = framework(memory).retrieve(QUESTION)

    assert ids(results) == [hit.id for hit in response.hits]
    assert json.loads(json.dumps(results[0].metadata)) == expected_metadata(response)


def test_options_reach_the_search(framework, memory):
    assert ids(framework(memory, k=1).retrieve(QUESTION)) == ["decision"]
    assert ids(framework(memory, where={"actor": "Cy"}).retrieve("lunch database")) == ["lunch"]
    assert framework(memory, min_score=0.5).retrieve("who is our insurance broker?") == []


def test_an_async_memory_serves_async_calls_only(framework, memory, path):
    async def retrieve():
        async with AsyncMemory(path, embedder=MODEL) as awaited:
            retriever = framework(awaited, k=2)
            with pytest.raises(InputError, match="must be awaited"):
                retriever.retrieve(QUESTION)
            return await retriever.aretrieve(QUESTION)

    assert asyncio.run(retrieve()) == framework(memory, k=2).retrieve(QUESTION)


def test_a_sync_memory_is_searched_off_the_event_loop(framework, path):
    threads = []

    def watched(texts):
        threads.append(threading.current_thread())
        return embed(texts)

    with Memory(path, embedder=Embedder(MODEL.name, watched)) as memory:
        assert ids(asyncio.run(framework(memory, k=1).aretrieve(QUESTION))) == ["decision"]
    assert threads
    assert threading.current_thread() not in threads


def test_failures_are_raised(framework, memory):
    with pytest.raises(InputError, match="unknown search option 'top_k'"):
        framework(memory, top_k=3).retrieve(QUESTION)
    with pytest.raises(ValueError, match="Memory"):
        framework("memory.db")
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        framework(memory).retrieve(QUESTION)
    with pytest.raises(StoreError, match="closed"):
        asyncio.run(framework(memory).aretrieve(QUESTION))


@pytest.mark.parametrize(
    ("adapter", "package", "extra"),
    [(langchain, "langchain_core", "langchain"), (llama_index, "llama_index.core", "llama-index")],
)
def test_a_missing_extra_names_its_install_command(adapter, package, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, adapter.__name__)

    with pytest.raises(ImportError, match=rf"pip install 'recallplan\[{extra}\]'"):
        importlib.import_module(adapter.__name__)


@pytest.mark.anyio
class TestLangChainStandardSuite(RetrieversIntegrationTests):
    retriever_constructor = langchain.MemoryRetriever
    retriever_query_example = QUESTION

    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture(autouse=True)
    def _keep(self, memory):
        self.memory = memory

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory}


def test_langchain_options_can_be_changed_for_a_call(memory):
    retriever = langchain.MemoryRetriever(memory=memory, k=1)
    configurable = retriever.configurable_fields(search_kwargs=ConfigurableField(id="search"))
    only_ana = {"where": {"actor": "Ana"}}

    (best,) = retriever.invoke(QUESTION, verbose=False)
    (by_argument,) = retriever.invoke(QUESTION, **only_ana)

    assert (best.id, best.page_content) == ("decision", DECISION["text"])
    assert by_argument.metadata["actor"] == "Ana"
    assert configurable.invoke(QUESTION, {"configurable": {"search": only_ana}}) == [by_argument]


def test_langchain_refuses_a_misplaced_filter(memory):
    with pytest.raises(ValueError, match="where"):
        langchain.MemoryRetriever(memory=memory, where={"actor": "Ana"})


def test_a_query_engine_shows_its_llm_the_evidence_and_no_diagnostics(memory):
    retriever = llama_index.MemoryRetriever(memory, k=1)
    engine = RetrieverQueryEngine.from_args(retriever, llm=MockLLM())  # it echoes its prompt
    evidence = (
        "---\ntime: 2026-03-09T10:00:00+00:00\nactor: Bo\ntitle: Storage\nkey: database\n"
        "source: notes.md#L3\n\nWe picked Postgres as the database\n---"
    )

    for answer in (engine.query(QUESTION), asyncio.run(engine.aquery(QUESTION))):
        (source,) = answer.source_nodes
        assert evidence in str(answer)
        assert (source.node_id, source.score) == ("decision", source.metadata["score"])
        assert source.get_content(MetadataMode.EMBED) == f"title: Storage\n\n{DECISION['text']}"


def test_the_llm_is_told_what_is_superseded(memory):
    memory.add("We moved the database to MySQL", key="database", time="2026-04-01")

    nodes = llama_index.MemoryRetriever(memory).retrieve(QUESTION)

    marked = [each for each in nodes if "superseded: True" in each.get_content(MetadataMode.LLM)]
    assert ids(marked) == ["decision"]


def test_fusion_merges_a_record_that_two_searches_scored_differently(memory):
    retrievers = [
        llama_index.MemoryRetriever(memory, prefer={"actor": actor}) for actor in ("Ana", "Bo")
    ]
    fusion = QueryFusionRetriever(
        retrievers, llm=MockLLM(), num_queries=1, mode="reciprocal_rerank", use_async=False
    )
    first, second = (each.retrieve(QUESTION)[0] for each in retrievers)

    assert first.metadata != second.metadata
    assert first.node_id == second.node_id
    assert len(set(ids(fusion.retrieve(QUESTION)))) == fusion.similarity_top_k == 2
