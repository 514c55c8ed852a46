"""Child processes that start quickly, and an embedder that needs no model."""

import multiprocessing
import zlib
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from retrieval import Embedder

# Children are forked from a server that has done the imports, and has no threads to inherit.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "pytest",
        "numpy.random",
        "retrieval",
        "executors.stores.mongo.store",
        "executors.stores.sqlite.store",
        "tests.servers",
    ]
)


def embed(texts):
    return [np.random.default_rng(zlib.crc32(text.encode())).normal(size=16) for text in texts]


TOY = Embedder("toy", embed)


def in_child(function, *arguments):
    """Call `function` in a child process, where it may change the process's limits or user."""
    with ProcessPoolExecutor(1, PROCESSES) as pool:
        return pool.submit(function, *arguments).result()


def stored(memory):
    return {record.id: record.text for record in memory.records()}


def found(memory):
    """What a search finds of the records that say "note"."""
    response = memory.search("note", k=10_000)
    assert response.degraded is None
    return {hit.id: hit.text for hit in response.hits}
