"""Quick models that disagree with each other, and a way to tell which made a store's vectors."""

import zlib

import numpy as np

from executors.drivers.steps import arun, run
from planner.filters import Filter
from planner.text.passages import embedding_inputs
from retrieval import Embedder


def toy(name, dimensions, before=lambda texts: None):
    """Sums a random vector for each word. Unlike text search, it ignores an "x" in front."""

    def word_vector(word):
        seed = zlib.crc32(f"{name} {word.removeprefix('x')}".encode())
        return np.random.default_rng(seed).standard_normal(dimensions)

    def embed(texts):
        before(texts)
        return [sum(map(word_vector, set(text.lower().split()))) for text in texts]

    return Embedder(name, embed)


OLD, NEW, WIDE = toy("old", 48), toy("new", 48), toy("wide", 64)


def by_meaning(memory, words):
    """The best record for `words`, found by its vector alone."""
    response = memory.search(" ".join(f"x{word}" for word in words.split()), mode="direct")
    assert response.degraded is None
    return response.hits[0].id


def store_of(memory):
    return memory._operations.backend.store


def finish(memory, steps):
    """The result of a store's steps, run by the driver of a `Memory` or an `Awaiting` one."""
    return memory._wait(arun(steps)) if memory._operations.backend.asynchronous else run(steps)


def stored_rows(memory):
    """The rows of every tenant, by tenant and id."""
    store = store_of(memory)
    return {
        (tenant, row.id): row
        for tenant in finish(memory, store.tenants())
        for row in finish(memory, store.select(tenant, Filter()))
    }


def makers(memory):
    """The names of the models behind the store's vectors, with None if a record has none."""
    return set(map(_maker, stored_rows(memory).values()))


def _maker(row):
    if (stored := row.matrix()) is None:
        return None
    for model in (OLD, NEW, WIDE):
        made = np.array(model.documents(embedding_inputs(row.text, row.title)))
        made /= np.linalg.norm(made, axis=1, keepdims=True)
        if made.shape == stored.shape and np.allclose(made, stored, atol=1e-5):
            return model.name
    return "unknown"
