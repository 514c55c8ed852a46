"""Pairs of similar jobs, where a full cache or a rebuilt index could make one far slower."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from time import monotonic
from typing import Any, NamedTuple

from bench.compare.results import Result, Target, Timing
from bench.compare.revisions import CURRENT
from bench.compare.timing import interleave
from bench.compare.workbench import Workbench
from retrieval import Memory

_ROUNDS = 18
_SECONDS = 2  # after which a slow pair gets no more rounds
_FIELDS = 24
_WORDS = ["".join(each) for each in product("bdgklmnrtv", "aeou", "dklmnrtv", "aiou", "bkpxz")]

Job = Callable[[int], object]  # takes the number of the round


class Pair(NamedTuple):
    name: str
    harder: Job
    easier: Job
    goal: float  # the highest fair ratio of their times


def measure(bench: Workbench) -> Result:
    result = Result(notes=["Made-up words in a store in memory, without vectors."])
    for group, revision in product((_filters, _new_values, _long_texts, _graphs), bench.revisions):
        with revision.load("retrieval").Memory(":memory:", embedder=None, cache=False) as memory:
            for pair in group(memory, bench):
                jobs = {"harder": pair.harder, "easier": pair.easier}
                harder, easier = interleave(jobs, _rounds(), warm_up=[0]).values()
                name, ratio = pair.name, harder.p50 / easier.p50
                if revision == CURRENT:
                    result.targets.append(Target(name, ratio, "at most", pair.goal))
                else:
                    result.ratios[name := f"{name}: {revision.name}"] = ratio
                figures = {"p50 ms of the easier job": easier.p50 * 1e3}
                result.timings.append(Timing.of(name, harder, None, figures))
    return result


def _rounds() -> Iterator[int]:
    """Two at a time, so that each job goes first equally often."""
    end = monotonic() + _SECONDS
    for number in range(1, _ROUNDS, 2):
        yield from (number, number + 1)
        if monotonic() > end:
            return


def _filters(memory: Memory, bench: Workbench) -> Iterator[Pair]:
    # A tenant for each side, or the wide filter would evict what was cached for the narrow one.
    wide, narrow = memory.for_tenant("wide"), memory.for_tenant("narrow")
    for tenant in (wide, narrow):
        tenant.add_many(
            {
                "text": f"invoice {_word(n)}",
                "metadata": {"serial": n} | {f"flag{field}": n % 4 for field in range(_FIELDS)},
            }
            for n in range(bench.scaled(3000))
        )

    def fields(tenant: Memory, count: int) -> Job:
        where = {f"metadata.flag{field}": 1 for field in range(count)}
        return lambda _: _search(tenant, "invoice", where)

    def branches(tenant: Memory, count: int) -> Job:
        where = {"$or": [{"metadata.serial": n} for n in range(count)]}
        return lambda _: _search(tenant, "invoice", where)

    for count, goal in ((9, 2), (_FIELDS, 6)):
        yield Pair(f"a filter on {count} fields / 8", fields(wide, count), fields(narrow, 8), goal)
    for count, goal in ((17, 2), (48, 6)):
        yield Pair(f"{count} $or branches / 16", branches(wide, count), branches(narrow, 16), goal)


def _new_values(memory: Memory, bench: Workbench) -> Iterator[Pair]:
    memory.add_many(
        {
            "text": _word(n),
            "thread": f"ticket-{n}",
            "actor": f"Customer {n // 25}",
            "metadata": {"serial": n},
        }
        for n in range(bench.scaled(75_000))
    )

    def equality(n: int) -> None:
        _search(memory, _word(n), {"thread": f"ticket-{n}"})

    def span(n: int) -> None:
        _search(memory, _word(n), {"metadata.serial": {"$gte": n, "$lt": n + 100}})

    def add_and_search(thread: str = "ticket-0", actor: str = "Customer 0") -> None:
        memory.add("The parcel is late", thread=thread, actor=actor)
        _search(memory, "parcel")

    yield Pair("equality with a new value / with the same", equality, lambda _: equality(0), 8)
    yield Pair("a new range / the same range", span, lambda _: span(0), 8)
    newcomers: dict[str, Job] = {
        "thread": lambda n: add_and_search(thread=f"complaint-{n}"),
        "actor": lambda n: add_and_search(actor=f"Courier {n}"),
    }
    for field, job in newcomers.items():
        yield Pair(f"add and search, a new {field} / a known", job, lambda _: add_and_search(), 3)


def _long_texts(memory: Memory, bench: Workbench) -> Iterator[Pair]:
    long, short = memory.for_tenant("long"), memory.for_tenant("short")
    for tenant, length in ((long, bench.scaled(999_000)), (short, 2000)):
        tenant.add_many({"text": _prose(80, seed)} for seed in range(bench.scaled(1000)))
        tenant.add(f"{_prose(length, -1)}. The glacier retreats.", id="survey")

    def ask(tenant: Memory, length: int, n: int) -> None:
        if "survey" not in _search(tenant, f"glacier retreats {_prose(length, f'question {n}')}"):
            raise RuntimeError("the record whose length varies was not among the hits")

    for name, length, goal in (("a short question", 5, 15), ("20,000 characters", 19_980, 6)):
        harder, easier = partial(ask, long, length), partial(ask, short, length)
        yield Pair(f"{name}, with a hit of 1 MB / of 2 kB", harder, easier, goal)

    def delete_and_ask(tenant: Memory, n: int) -> None:
        tenant.delete(tenant.add("The parcel is late"))
        ask(tenant, 5, n)

    harder, easier = partial(delete_and_ask, long), partial(delete_and_ask, short)
    yield Pair("a deletion and a search, with a hit of 1 MB / of 2 kB", harder, easier, 15)


def _graphs(memory: Memory, bench: Workbench) -> Iterator[Pair]:
    def with_edges(count: int, purpose: str) -> Memory:
        tenant = memory.for_tenant(f"{purpose}-{count}")
        tenant.add("The launch is in June")
        tenant.graph.apply(_edge(f"member {n}") for n in range(count))
        return tenant

    def link_and_search(count: int) -> Job:
        tenant = with_edges(count, "link")
        return lambda n: (tenant.graph.apply([_edge(f"guest {n}")]), _search(tenant, "launch"))

    def decay_each(count: int) -> Job:
        graph = with_edges(count, "decay").graph
        decay = {"op": "decay_identity_edges", "decay_lambda": 0.05}
        return lambda _: graph.apply(decay | {"subject_id": f"member {n}"} for n in range(count))

    large, few = bench.scaled(20_000), bench.scaled(60)
    name = f"a new edge and a search, among {large:,} edges / 100"
    yield Pair(name, link_and_search(large), link_and_search(100), 10)
    name = f"a decay for each of {10 * few} subjects / of {few}"
    yield Pair(name, decay_each(10 * few), decay_each(few), 30)


def _search(memory: Memory, question: str, where: dict[str, Any] | None = None) -> list[str]:
    if not (hits := memory.search(question, where=where).hits):
        raise RuntimeError(f"nothing was found for {question[:40]!r}, so its time means nothing")
    return [hit.id for hit in hits]


def _edge(subject: str) -> dict[str, Any]:
    edge = {"edge_kind": "agent_to_object", "subject_id": subject, "token_id": f"{subject} desk"}
    return {"op": "set_identity_edge_weight", **edge, "new_weight": 0.8}


def _word(number: int) -> str:
    return _WORDS[number % 1000]


def _prose(length: int, seed: int | str) -> str:
    words = random.Random(seed).choices(_WORDS, k=length // 6 + 1)
    return " ".join(f"{w}." if n % 12 == 11 else w for n, w in enumerate(words))[:length]
