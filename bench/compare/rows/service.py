"""The HTTP service with the real model: its cost over the library, plans, load, and replicas."""

import random
from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from time import monotonic
from typing import Any

from bench.compare.queries import K, Query, Searcher
from bench.compare.resident import resident_mb
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.systems.served import USER, Replica, connected, new_key, replica_of
from bench.compare.timing import Run, interleave
from bench.compare.workbench import Conversations, Workbench, scratch
from retrieval import Memory
from tests.servers import replica_set

_HTTP, _LIBRARY = "over HTTP", "the library"
_QUERIES, _OPTIONS, _PLANS, _WRITES = 600, 500, 200, 200
_CLIENTS = 64
_MINUTES = 5  # of load; the first one loads the indexes and fills the caches
_THINGS = "server queue cache database disk router build backup index printer".split()
_CONDITIONS = "down slow full empty healthy locked upgraded restarting overheated drained".split()


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    with scratch() as folder:
        ours.fill(store := folder / ours.FILE, locomo.tenants)
        keys = {tenant: new_key(store, tenant) for tenant in locomo.tenants}
        with replica_of(store) as replica:
            searches = _searches(store, replica, keys, locomo)
            plans = _plans(replica, new_key(store, "skills"))
            outcomes, megabytes = Counter[str](), []
            for _ in range(_MINUTES):
                outcomes += _load(replica, keys, locomo.queries, 60 * bench.scale)
                megabytes.append(resident_mb(replica.process_id))
    growth = max(after / before for before, after in pairwise(megabytes))
    sizes = ", ".join(f"{x:.1f}" for x in megabytes)
    requests, answered = outcomes.total(), outcomes["answered"]
    return Result(
        [
            Target(
                "search: p50 / the library's",
                searches[_HTTP].p50 / searches[_LIBRARY].p50,
                "at most",
                1.3,
            ),
            Target(f"/oak/plan among {_OPTIONS} options: p50, ms", plans.p50 * 1e3, "below", 180),
            Target(f"{_CLIENTS} clients: errors", requests - answered, "at most", 0),
            Target("their worst later minute: memory after / before", growth, "at most", 1.01),
            Target("two replicas: stale reads", _stale_reads(bench.scaled(_WRITES)), "at most", 0),
        ],
        [*(Timing.of(name, run) for name, run in searches.items()), Timing.of("/oak/plan", plans)],
        [
            f"{locomo.description}. No timed question or state is repeated.",
            f"{requests:,} requests. After each minute the service had {sizes} MB.",
            *(
                f"{count} failed: {error}"
                for error, count in outcomes.items()
                if error != "answered"
            ),
        ],
    )


def _body(query: Query) -> dict[str, Any]:
    return {"query": query.text, "k": K, "now": query.now and query.now.isoformat()}


def _searches(
    store: Path, replica: Replica, keys: Mapping[str, str], locomo: Conversations
) -> dict[str, Run]:
    with Memory(store) as memory, connected(replica) as http:

        def remote(query: Query) -> list[str]:
            found = http.ask(keys[query.tenant or ours.ONLY], "POST", "/v1/search", _body(query))
            return [hit["id"] for hit in found["hits"]]

        contenders: dict[str, Searcher] = {
            _HTTP: remote,
            _LIBRARY: partial(ours.search, memory.as_viewer(USER)),
        }
        runs = interleave(contenders, locomo.distinct_queries[:_QUERIES], warm_up=locomo.warm_up)
    if runs[_HTTP].answers != runs[_LIBRARY].answers:
        raise RuntimeError("the service and the library found different hits")
    return runs


def _plans(replica: Replica, key: str) -> Run:
    """Each plan has its two states in new words, so that the model has to embed them."""
    chance = random.Random(0)
    states = [f"the {thing} is {condition}" for thing, condition in product(_THINGS, _CONDITIONS)]
    ring = list(zip(states, [*states[1:], states[0]], strict=True))
    links = [tuple(chance.sample(states, 2)) for _ in range(_OPTIONS - len(ring))]
    wordings = [
        f"{x}{state}{y}" for state in states for x in ("", "now ") for y in (".", " now", "!")
    ]
    chance.shuffle(wordings)
    with connected(replica) as http:
        for start, final in (*ring, *links):
            payload = b64encode(chance.randbytes(200)).decode()
            option = {"payload": payload, "start_state": start, "final_state": final}
            http.ask(key, "POST", "/oak/option/create", option)

        def plan(ends: tuple[str, str]) -> Any:
            body = {"start_state": ends[0], "target_feature": ends[1]}
            return http.ask(key, "POST", "/oak/plan", body)["plan"]

        tasks = list(zip(wordings[::2], wordings[1::2], strict=True))[:_PLANS]
        run = interleave({_HTTP: plan}, tasks)[_HTTP]
    if sum(len(each) > 1 for each in run.answers) < len(tasks) / 2:
        raise RuntimeError("most plans are not chains, so they are too easy to count")
    return run


def _load(
    replica: Replica, keys: Mapping[str, str], queries: Sequence[Query], seconds: float
) -> Counter[str]:
    """Eight requests in ten are searches, one lists records, and one rewrites the client's own."""
    end = monotonic() + seconds

    def client(number: int) -> Counter[str]:
        chance, outcomes = random.Random(f"{number} {end}"), Counter[str]()
        with connected(replica) as http:
            while monotonic() < end:
                query, draw = chance.choice(queries), chance.randrange(10)
                requests: dict[int, tuple[str, str, object]] = {
                    0: ("GET", "/v1/records?limit=20", None),
                    1: ("POST", "/v1/records", {"id": f"client {number}", "text": query.text}),
                }
                request = requests.get(draw, ("POST", "/v1/search", _body(query)))
                try:
                    degraded = http.ask(keys[query.tenant or ours.ONLY], *request).get("degraded")
                    outcomes[degraded or "answered"] += 1
                except Exception as error:
                    outcomes[repr(error)] += 1
                    http.close()
        return outcomes

    with ThreadPoolExecutor(_CLIENTS) as pool:
        return sum(pool.map(client, range(_CLIENTS)), Counter())


def _stale_reads(writes: int) -> int:
    """The replicas take turns to rewrite a record, and the other at once repeats one search."""
    with replica_set(nodes=1) as mongodb:
        key, stale = new_key(store := mongodb.uri("memory"), ours.ONLY), 0
        with (
            replica_of(store) as first,
            replica_of(store) as second,
            connected(first) as writer,
            connected(second) as reader,
        ):
            for number in range(writes):
                text = f"The demo is in room {number}"
                writer.ask(key, "POST", "/v1/records", {"id": "room", "text": text})
                found = reader.ask(key, "POST", "/v1/search", {"query": "where is the demo?"})
                stale += [hit["text"] for hit in found["hits"]] != [text]
                writer, reader = reader, writer
    return stale
