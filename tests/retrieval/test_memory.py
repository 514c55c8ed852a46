"""What `Memory` does whichever store it has."""

import asyncio
import inspect
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from retrieval import AsyncMemory, Cache, Embedder, InputError, Memory, ModelError
from retrieval.embedding import DEFAULT_MODEL, embed_with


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
    async def embed(texts):
        return [[1, 0]] * len(texts)

    async def scenario():
        with Memory(":memory:", embedder=embed) as memory:
            assert memory.count() == 0
            with pytest.raises(InputError, match="AsyncMemory"):
                memory.add("boiler")
        async with AsyncMemory(":memory:", embedder=embed) as memory:
            await memory.add("boiler", id="a")
            return await memory.search("unrelated")

    assert ids(asyncio.run(scenario())) == ["a"]
