import dataclasses

import pytest

from executors import Cache, Candidate, execute
from tests.executors.callbacks import over, planned

NOTES = [Candidate(id="a", text="boiler", metadata={"tags": ["heat"]})]


def status(cache, question="boiler", version=None, run_pass=None):
    return execute(planned(question), run_pass or over(NOTES), cache=cache, version=version).cache


def test_a_hit_runs_no_pass_and_is_counted():
    cache, asked = Cache(), []
    status(cache)

    assert status(cache, run_pass=over(NOTES, asked=asked)) == "hit"
    assert asked == []
    assert (cache.stats.hits, cache.stats.misses, cache.stats.hit_rate) == (1, 1, 0.5)
    assert status(None) == "off"


def test_a_new_version_misses():
    cache = Cache()

    assert [status(cache, version=n) for n in (1, 1, 2)] == ["miss", "hit", "miss"]


def test_entries_expire():
    clock = [0]
    cache = Cache(ttl=10, timer=lambda: clock[0])
    status(cache)
    clock[0] = 9
    assert status(cache) == "hit"

    clock[0] = 11

    assert status(cache) == "miss"


def test_the_size_is_bounded():
    cache = Cache(size=2)

    statuses = [status(cache, question) for question in ("one", "two", "three", "three", "one")]

    assert (statuses[3:], cache.stats.size) == (["hit", "miss"], 2)


def test_equal_hashes_are_not_taken_for_equal_requests(monkeypatch):
    monkeypatch.setattr("executors.cache.xxhash.xxh3_128_digest", lambda data: b"same")
    cache = Cache()

    assert [status(cache, question) for question in ("one", "two")] == ["miss", "miss"]


def test_a_caller_cannot_change_what_is_cached():
    cache = Cache()
    for _ in range(3):
        (hit,) = execute(planned("boiler"), over(NOTES), cache=cache).hits
        assert hit.metadata == NOTES[0].metadata == {"tags": ["heat"]}
        hit.metadata["tags"].append("mine")
    with pytest.raises(dataclasses.FrozenInstanceError):
        hit.text = "mine"


@pytest.mark.parametrize("metadata", [{}, {"room": "cellar"}])
def test_a_caller_cannot_add_to_cached_metadata(metadata):
    cache, notes = Cache(), [Candidate(id="a", text="boiler", metadata=dict(metadata))]
    for _ in range(3):
        (hit,) = execute(planned("boiler"), over(notes), cache=cache).hits
        assert hit.metadata == metadata
        hit.metadata["mine"] = 1


def test_a_degraded_answer_is_not_kept():
    cache = Cache()
    status(cache, run_pass=lambda p: NOTES if p.kind == "text" else 1 / 0)

    assert status(cache) == "miss"
