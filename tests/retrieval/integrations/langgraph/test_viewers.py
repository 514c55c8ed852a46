import pytest

from retrieval import InputError
from retrieval.integrations.langgraph import MemoryStore

PLACE = (("users", "ana"), "k")


@pytest.fixture
def ana(memory):
    return memory.as_viewer("ana")


@pytest.fixture
def his_store(memory):
    return MemoryStore(memory.as_viewer("bo"))


@pytest.mark.parametrize("text", ["bees", "wasps"])
def test_a_put_keeps_an_item_private(memory, ana, his_store, text):
    MemoryStore(ana).put(*PLACE, {"text": "bees"})
    id = ana.update(ana.records()[0].id, visibility="private").id

    for writer in (ana, memory):
        MemoryStore(writer).put(*PLACE, {"text": text})
        assert (ana.get(id).visibility, ana.get(id).owner) == ("private", "ana")
    assert his_store.get(*PLACE) is None
    with pytest.raises(InputError, match=r"cannot put 'k' .* this key cannot be used"):
        his_store.put(*PLACE, {"text": "mine"})


def test_a_refresh_keeps_what_its_viewer_cannot_see(ana, his_store, clock):
    MemoryStore(ana).put(*PLACE, {"text": "bees"}, ttl=10)
    (item,) = ana.records()
    ana.update(item.id, replaces=[ana.add("draft", id="draft", visibility="private")])
    clock.advance(minutes=5)

    assert his_store.get(*PLACE, refresh_ttl=True)

    assert ana.get(item.id).expires > item.expires
    assert ana.get(item.id).replaces == ("draft",)
