"""The benchmark suite's own logic. No timing is asserted, and no peer or data set is needed."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from bench.chatlog import BATCH, END, START, ChatLog
from bench.compare import revisions, workbench
from bench.compare.exact import exact_top, share_found
from bench.compare.queries import K, Query
from bench.compare.report import Report
from bench.compare.results import Result, Target, Timing
from bench.compare.rows import cliffs
from bench.compare.systems import ours
from bench.compare.timing import Run, interleave
from bench.parts.samples import embed, sources
from planner import PassKind
from retrieval import Memory

LOG = ChatLog(sources(50), 300)


def query(text="billing", buckets=None):
    return Query(text, embed([text])[0], END, buckets=buckets)


def contents(log):
    return [record | {"vector": record["vector"].tobytes()} for record in log.records()]


def test_contenders_take_turns_in_every_order():
    calls = []
    interleave({n: lambda task, n=n: calls.append((task, n)) for n in "abc"}, range(12))
    assert [task for task, _ in calls] == sorted([*range(12)] * 3)
    orders = Counter("".join(n for t, n in calls if t == task) for task in range(12))
    assert sorted(orders.values()) == [2] * 6


def test_each_contender_is_charged_its_own_time_and_not_the_warm_up():
    spent = []

    def costing(factor):
        return lambda task: spent.append(factor * task) or -task

    contenders = {"quick": costing(1), "slow": costing(10)}
    runs = interleave(contenders, [1, 2], warm_up=[100], clock=lambda: sum(spent))
    assert runs == {"quick": Run([1, 2], [-1, -2]), "slow": Run([10, 20], [-1, -2])}
    assert spent[:2] == [100, 1000]


def test_percentiles_are_reported_in_milliseconds():
    timing = Timing.of("subject", Run([n / 1000 for n in range(100, -1, -1)]))
    assert (timing.samples, timing.p50_ms, timing.p95_ms) == pytest.approx((101, 50, 95))


def test_a_log_is_decided_by_its_seed():
    other = replace(LOG, seed=1)
    assert contents(LOG) == contents(ChatLog(sources(50), 300)) != contents(other)
    assert LOG.name == ChatLog(sources(50), 300).name != other.name


def test_a_log_reads_like_a_conversation():
    records = list(LOG.records())
    times = [record["time"] for record in records]
    assert len({record["id"] for record in records}) == LOG.size
    assert [START, *times, END] == sorted([START, *times, END])
    assert set(Counter(record["thread"] for record in records).values()) == {20}
    assert len({record["actor"] for record in records[:20]}) > 1
    assert np.allclose([np.linalg.norm(record["vector"]) for record in records], 1)


@pytest.mark.parametrize("buckets", [None, range(20, 30)])
def test_the_exact_top_is_that_of_a_plain_sort_over_all_batches(buckets):
    log, asked = replace(LOG, size=BATCH + 2000), query(buckets=buckets)
    kept = [r for r in log.records() if not buckets or r["metadata"]["bucket"] in buckets]
    kept.sort(key=lambda record: -record["vector"] @ asked.vector)
    assert exact_top(log, [asked]) == [{record["id"] for record in kept[:K]}]


def test_our_vector_pass_is_given_the_same_filter_as_the_exact_top():
    queries = [query(), query(buckets=range(10, 60)), query(buckets=range(7, 8))]
    exact = exact_top(LOG, queries)
    assert 0 < len(exact[-1]) < K
    with Memory(":memory:", embedder=embed) as memory:
        memory.add_many(LOG.records())
        found = map(ours.single_pass(memory, PassKind.VECTOR), queries)
        assert share_found(found, exact) >= 0.9


def test_only_the_first_ten_count_as_found():
    late = [*map(str, range(K)), "a"]
    assert share_found([["a", "x"], late], [{"a", "b"}, {"a", "0"}]) == 0.5


def test_the_report_gives_each_verdict():
    targets = [Target("near", 1.0, "at most", 1), Target("level", 1.0, "below", 1)]
    report = Report({"scale": 1}, {"row": Result(targets)})
    assert "| row | near | 1.00 | at most 1 | met |" in report.markdown()
    assert "| row | level | 1.00 | below 1 | **missed** |" in report.markdown()
    written = json.loads(report.json())["rows"]["row"]["targets"]
    assert [each["met"] for each in written] == [True, False]


def test_the_ratio_to_an_earlier_revision_is_reported_without_a_goal(tmp_path):
    bench = workbench.Workbench(tmp_path, tmp_path, earlier=revisions.Revision("abc1234"))
    runs = {"recallplan": Run([1]), "recallplan at abc1234": Run([4])}
    report = Report({}, {"row": Result(ratios=bench.ratio_to_earlier(runs))})
    assert "| row | p50 / that of abc1234 | 0.250 |  |  |" in report.markdown()
    assert replace(bench, earlier=None).ratio_to_earlier(runs) == {}


@pytest.fixture
def committed(tmp_path, monkeypatch):
    """A repository with one commit, whose packages import each other."""
    sources = {
        "planner": "LIMIT = 7",
        "executors": "from planner import LIMIT",
        "retrieval": 'from executors import LIMIT\nLAZY, PROSE = "planner.text", "a planner."',
    }
    for package, source in sources.items():
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text(source)
    git = ["git", "-C", tmp_path, "-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    monkeypatch.setattr(revisions, "REPOSITORY", tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    return revisions.resolve("HEAD")


def test_an_earlier_revision_imports_its_own_packages(committed, tmp_path):
    revisions.export(committed, folder := tmp_path / "exported")
    earlier = revisions.Revision(committed, folder).load("retrieval")
    assert (earlier.LIMIT, earlier.PROSE) == (7, "a planner.")
    assert f"planner_{committed}.text" == earlier.LAZY
    assert revisions.CURRENT.load("retrieval").Memory is Memory


def test_an_unknown_revision_is_refused(committed):
    with pytest.raises(ValueError, match="'nowhere' is not a commit"):
        revisions.resolve("nowhere")


def test_every_cliff_is_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(cliffs, "_ROUNDS", 2)
    result = cliffs.measure(workbench.Workbench(tmp_path, tmp_path, scale=0.002))
    assert len({target.measure for target in result.targets}) == len(result.timings) == 13


def test_a_store_is_kept_only_once_it_is_finished(tmp_path, monkeypatch):
    monkeypatch.setenv("RECALLPLAN_CACHE", str(tmp_path))
    with pytest.raises(ZeroDivisionError):
        workbench.kept("store", lambda folder: 1 / 0)
    folder = workbench.kept("store", lambda folder: (folder / "file").touch())
    assert workbench.kept("store", pytest.fail) == folder
    assert [each.name for each in (tmp_path / "bench").rglob("*")] == ["store", "file"]
