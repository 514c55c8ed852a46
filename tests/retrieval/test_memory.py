"""What `Memory` does whichever store it has."""

import asyncio
import inspect
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from retrieval import AsyncMemory, Cache, Embedder, InputError, Memory, ModelError
from retrieval.embedding.models import DEFAULT_MODEL, embed_with
from tests.models import embed


def ids(response):
    return [hit.id for hit in response.hits]


def test_both_classes_have_the_same_methods():
    def methods(cls):
        public = {name: getattr(cls, name) for name in dir(cls) if name[0] != "_"}
        return {name: inspect.signature(each) for name, each in public.items() if callable(each)}

    assert methods(Memory) == methods(AsyncMemory)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": " "}, "text must be"),
        ({"text": "\ud800"}, "not valid Unicode"),
        ({"text": "x", "speaker": "Bo"}, "unknown field 'speaker'"),
        ({"text": "x", "id": 5}, "id must be"),
        ({"text": "x", "metadata": {"at": object()}}, "metadata must be JSON"),
        ({"text": "x", "metadata": {1: "a"}}, "each key in metadata"),
        ({"text": "x", "vector": [0, 0]}, "not all zero"),
    ],
)
def test_a_bad_record_names_its_fault(fields, message):
    with Memory(":memory:", embedder=None) as memory, pytest.raises(InputError, match=message):
        memory.add(**fields)


def test_the_default_model_finds_a_paraphrase():
    with Memory(":memory:") as memory:
        memory.add_many(
            [{"text": "Our puppy chewed the sofa", "id": "a"}, {"text": "Taxes are due"}]
        )

        assert ids(memory.search("dog damaged furniture"))[0] == "a"


def test_the_model_reads_past_its_window():
    one, other = embed_with(DEFAULT_MODEL, ["1 " * 600 + end * 50 for end in ("puppy ", "taxes ")])

    assert np.dot(one, other) < 0.999


def test_a_local_copy_of_the_model_opens_the_same_store(tmp_path):
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(DEFAULT_MODEL, name), tmp_path / Path(name).name)
    with Memory(tmp_path / "memory.db") as memory:
        memory.add("Our puppy chewed the sofa", id="a")

    with Memory(tmp_path / "memory.db", embedder=tmp_path) as memory:
        assert ids(memory.search("dog damaged furniture")) == ["a"]


def test_a_model_that_cannot_be_had_says_what_to_do_instead(tmp_path):
    with Memory(":memory:", embedder=tmp_path) as memory:
        with pytest.raises(ModelError, match=r"embedder=FOLDER.*embedder=None"):
            memory.add("boiler")

        assert memory.count() == 0


def test_a_mistyped_folder_is_not_taken_for_a_name_on_the_hub(tmp_path):
    with (
        Memory(":memory:", embedder=tmp_path / "mdoel") as memory,
        pytest.raises(ModelError, match="no such folder"),
    ):
        memory.add("boiler")


def test_a_cache_shared_by_two_memories_keeps_them_apart():
    cache = Cache()
    for text in ("boiler one", "boiler two"):
        with Memory(":memory:", embedder=None, cache=cache) as memory:
            memory.add(text)

            assert memory.search("boiler").hits[0].text == text


def test_a_rewriter_is_asked_only_in_agentic_mode():
    with Memory(":memory:", embedder=None, rewriter=lambda question: ["heater"]) as memory:
        memory.add("heater serviced", id="a")

        assert ids(memory.search("boiler")) == []
        assert ids(memory.search("boiler", mode="agentic")) == ["a"]


@pytest.mark.parametrize("step", ["reranker", "rewriter"])
@pytest.mark.parametrize("broken", [lambda *arguments: 1 / 0, lambda *arguments: 7])
def test_a_failing_model_step_degrades_and_the_rules_answer(step, broken):
    with Memory(":memory:", embedder=None, **{step: broken}) as memory:
        memory.add("boiler serviced", id="a")

        response = memory.search("boiler gasket", mode="agentic")

    assert ids(response) == ["a"]
    assert f"the {step} failed" in response.degraded


def test_a_blocking_embedder_does_not_block_the_event_loop():
    entered, released = threading.Event(), threading.Event()

    def waits_for_the_loop(texts):
        entered.set()
        assert released.wait(30)
        return [[1, 0]] * len(texts)

    async def scenario():
        embedder = Embedder("slow", lambda texts: [[1, 0]] * len(texts), waits_for_the_loop)
        async with AsyncMemory(":memory:", embedder=embedder) as memory:
            await memory.add("boiler", id="a")
            search = asyncio.create_task(memory.search("boiler"))
            while not entered.is_set():
                await asyncio.sleep(0.01)
            released.set()
            return await search

    assert ids(asyncio.run(scenario())) == ["a"]


def test_an_async_embedder_needs_the_async_class_and_sync_calls_work_in_a_loop():
    async def remote(texts):
        return [[1, 0]] * len(texts)

    async def scenario():
        with Memory(":memory:", embedder=remote) as memory:
            assert memory.count() == 0
            with pytest.raises(InputError, match="AsyncMemory"):
                memory.add("boiler")
        async with AsyncMemory(":memory:", embedder=remote) as memory:
            await memory.add("boiler", id="a")
            return await memory.search("unrelated")

    assert ids(asyncio.run(scenario())) == ["a"]


def counting(asked):
    def queries(texts):
        asked.append(texts)
        return embed(texts)

    return Embedder(DEFAULT_MODEL, embed, queries)


def test_the_queries_of_a_round_are_embedded_together_and_only_once():
    asked = []
    with Memory(":memory:", embedder=counting(asked)) as memory:
        memory.add("Kafka is fast")

        memory.search("Kafka vs SQS")
        memory.search("Kafka vs SQS", k=3)

    assert asked == [["Kafka vs SQS", "Kafka", "SQS"]]


def test_search_many_agrees_with_search_and_embeds_in_one_batch():
    asked, questions = [], ["boiler", "who fixed the roof", "boiler"]
    with Memory(":memory:", embedder=counting(asked), cache=False) as memory:
        memory.add_many([{"text": "boiler serviced"}, {"text": "Bo fixed the roof"}])

        together = memory.search_many(questions, k=1)

        assert asked == [questions[:2]]
        assert together == [memory.search(question, k=1) for question in questions]
        with pytest.raises(InputError, match="a list of questions"):
            memory.search_many("boiler")


def test_identical_searches_in_threads_share_one_execution():
    reranked, arrived = [], threading.Barrier(8)

    def rerank(question, texts):
        reranked.append(question)
        time.sleep(0.2)  # so that the others are under way before the response is cached
        return [1.0]

    def search(_):
        arrived.wait()
        return ids(memory.search("boiler"))

    with (
        Memory(":memory:", embedder=None, reranker=rerank) as memory,
        ThreadPoolExecutor(8) as pool,
    ):
        memory.add("boiler", id="a")

        assert list(pool.map(search, range(8))) == [["a"]] * 8
    assert reranked == ["boiler"]


def test_identical_searches_do_not_queue_for_a_model_that_is_failing():
    calls, together = [], asyncio.Barrier(2)

    async def reranker(question, texts):
        calls.append(question)
        if len(calls) == 1:
            await asyncio.sleep(0.2)  # for the others to arrive
            raise ConnectionError
        await together.wait()
        return [1]

    async def scenario():
        async with AsyncMemory(":memory:", embedder=None, reranker=reranker) as memory:
            await memory.add("note")
            searches = asyncio.gather(*(memory.search("note") for _ in range(3)))
            return await asyncio.wait_for(searches, 10)

    assert sum(bool(each.degraded) for each in asyncio.run(scenario())) == 1


def test_tasks_that_wait_for_an_identical_search_survive_its_cancellation():
    async def scenario():
        calls, entered = [], asyncio.Event()

        async def rerank(question, texts):
            calls.append(question)
            entered.set()
            await asyncio.sleep(60 if len(calls) == 1 else 0)
            return [1.0]

        async with AsyncMemory(":memory:", embedder=None, reranker=rerank) as memory:
            await memory.add("boiler", id="a")
            first = asyncio.create_task(memory.search("boiler"))
            await entered.wait()
            others = asyncio.gather(*(memory.search("boiler") for _ in range(50)))
            first.cancel()
            return [ids(response) for response in await others], len(calls)

    assert asyncio.run(scenario()) == ([["a"]] * 50, 2)


def test_a_slow_model_leaves_the_text_passes_their_answer():
    release = threading.Event()
    stuck = Embedder(DEFAULT_MODEL, embed, lambda texts: release.wait() and embed(texts))
    with Memory(":memory:", embedder=stuck) as memory:
        memory.add("boiler serviced", id="a")

        response = memory.search("boiler", timeout=1)
        release.set()

    assert ids(response) == ["a"]
    assert "the vector pass failed: the timeout" in response.degraded


def test_a_search_says_when_there_were_no_vectors_to_search(tmp_path):
    with Memory(tmp_path / "memory.db", embedder=None) as memory:
        memory.add("I drive a Honda")

    with Memory(tmp_path / "memory.db") as memory:
        assert "only words were searched" in memory.search("which vehicle").notes[-1]
