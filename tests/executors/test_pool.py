"""A search reads the index's table without a lock, so a write may land in the middle of it."""

import pytest

from executors.stores.index.tenant import TenantIndex
from retrieval import Memory

QUESTION = "where is the spare boiler gasket of Acme Heating kept"


@pytest.mark.parametrize("after_round", [1, 2])
@pytest.mark.parametrize(
    "write",
    [lambda memory: memory.update("answer", metadata={"n": 2}), lambda m: m.delete("answer")],
    ids=["update", "delete"],
)
def test_a_record_that_is_written_during_a_search_keeps_its_place(monkeypatch, write, after_round):
    with Memory(":memory:", embedder=None, cache=False) as memory:
        turn = {"actor": "Bo", "thread": "t", "time": "2026-03-01"}
        memory.add_many({"text": f"the boiler is number {n}", **turn} for n in range(5))
        memory.add("A boiler gasket from Acme Heating is in the shed", id="answer", **turn)
        undisturbed = memory.search(QUESTION)
        run, rounds = TenantIndex.run, []

        def run_and_write(index, *arguments):
            rounds.append(results := run(index, *arguments))
            if len(rounds) == after_round:
                write(memory)
                memory.plan(QUESTION)  # which brings the index up to date
            return results

        monkeypatch.setattr(TenantIndex, "run", run_and_write)
        response = memory.search(QUESTION)

    assert len(rounds) == 2
    assert response.hits[0].text == undisturbed.hits[0].text
    assert response.hits[0].why[0] == undisturbed.hits[0].why[0]
    assert [hit.id for hit in response.hits].count("answer") == 1


@pytest.mark.parametrize("place", [0, 150, 299])
def test_a_long_record_shows_the_passage_with_the_most_telling_words(place):
    paragraphs = [f"Paragraph {n} is about the boiler. " + "Filler text. " * 60 for n in range(300)]
    paragraphs[place] = "The gasket of the boiler is in the shed. " + "Filler text. " * 60
    with Memory(":memory:", embedder=None) as memory:
        memory.add("\n\n".join(paragraphs))

        assert memory.search("boiler gasket").hits[0].passage == paragraphs[place].strip()
