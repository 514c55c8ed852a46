"""A viewer's search against the same search by the tenant's owner, who is spared the masking."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path

from bench.compare.queries import Query
from bench.compare.results import Result, Target, Timing
from bench.compare.systems import ours
from bench.compare.systems.records import Record
from bench.compare.timing import Run, interleave
from bench.compare.workbench import LARGE, Workbench, scratch
from retrieval import Memory

_OWNER, _VIEWER = "owner", "viewer"
_NAME, _GROUPS = "ana", ("ops", "lobby")
_QUERIES = 300
# Only one record in ten is hidden, since a viewer who saw few would have less to rank.
_ACCESS: list[Record] = [
    *[{}] * 4,
    *[{"visibility": "group", "audience": ["ops", "sales"]}] * 3,
    *[{"visibility": "room", "audience": ["lobby"]}] * 2,
    {"visibility": "private"},
]


def measure(bench: Workbench) -> Result:
    locomo, log = bench.conversations(), bench.chat_log(LARGE)
    warm_up, queries, after_writes = bench.log_queries(_QUERIES, _QUERIES // 3)
    fill_large = partial(ours.fill, tenants={ours.ONLY: _with_access(log.records())})
    large = bench.our_store(f"{log.name}-shared", fill_large)
    with scratch() as folder:
        small = folder / ours.FILE
        ours.fill(small, {name: _with_access(each) for name, each in locomo.tenants.items()})
        copy = shutil.copytree(large.parent, folder / "copy") / large.name
        cases = {
            "LoCoMo": _compare(small, locomo.queries, locomo.warm_up),
            f"{log.size:,} records": _compare(large, queries, warm_up),
            "the same, each after a write": _compare(copy, after_writes, warm_up, writing=True),
        }
    return Result(
        [
            Target(
                f"{case}: p50 / the owner's", runs[_VIEWER].p50 / runs[_OWNER].p50, "at most", 1.15
            )
            for case, runs in cases.items()
        ],
        [Timing.of(f"{case}: {who}", run) for case in cases for who, run in cases[case].items()],
        ["Four records in ten are public, five are for the viewer's groups, and one is hidden."],
    )


def _with_access(records: Iterable[Record]) -> Iterator[Record]:
    return ({**record, **access} for record, access in zip(records, cycle(_ACCESS)))


def _compare(
    store: Path, queries: Sequence[Query], warm_up: Sequence[Query], *, writing: bool = False
) -> dict[str, Run]:
    vectors = ours.rehearse(store, [*warm_up, *queries])

    def search(memory: Memory, query: Query) -> list[str]:
        if writing:
            memory.add(query.text[::-1], vector=query.vector, visibility="private")
        tenant = memory.for_tenant(query.tenant or ours.ONLY)
        options = ours.options(query)
        options["asker"] = _NAME  # as it is for the viewer by default
        return ours.ids(tenant.search(query.text, **options))

    # A Memory each, so that neither finds what the other has just worked out.
    with ExitStack() as stack:
        owner, shared = (stack.enter_context(ours.open_memory(store, vectors)) for _ in range(2))
        viewer = shared.as_viewer(_NAME, groups=_GROUPS)
        contenders = {_OWNER: partial(search, owner), _VIEWER: partial(search, viewer)}
        return interleave(contenders, queries, warm_up=warm_up)
