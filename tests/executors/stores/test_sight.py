"""A viewer's part of an index is kept current through writes, and never built again."""

import random

import pytest

from retrieval import Memory

ACCESSES = [{}, {"visibility": "private"}, {"visibility": "group", "audience": ["ops"]}]
WORDS = "kelp otter harbour ferry lantern rope tide".split()


def outline(memory):
    ana = memory.as_viewer("ana")
    catalog, response = ana.plan("kelp").catalog, ana.search("kelp ferry", k=50, now="2026-06-01")
    names = [set(each) for each in (catalog.actors, catalog.threads, catalog.kinds, catalog.passes)]
    return names, [(hit.id, round(hit.score, 6)) for hit in response.hits]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_writes_it_equals_that_of_a_new_index(tmp_path, seed):
    rng, path = random.Random(seed), tmp_path / "team.db"

    def record():
        labels = {x: rng.choice([None, *WORDS]) for x in ("actor", "thread", "title")}
        labels["kind"] = rng.choice(["event", "fact"])
        return {"text": " ".join(rng.choices(WORDS, k=4)), **labels, **rng.choice(ACCESSES)}

    with Memory(path, embedder=None) as memory:
        for step in range(40):
            writer = memory.as_viewer(rng.choice(["ana", "bo"]))
            held = [each.id for each in writer.records()]
            if step == 30:
                writer.add_many([record() for _ in range(60)])
            elif len(held) < 3 or rng.random() < 0.4:
                writer.add(**record())
            elif rng.random() < 0.5:
                writer.update(rng.choice(held), **{"visibility": "public"} | record())
            else:
                writer.delete(rng.choice(held))

            with Memory(path, embedder=None) as reopened:
                assert outline(memory) == outline(reopened), step
