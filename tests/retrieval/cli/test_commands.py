import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from retrieval import Memory
from tests.table_rows import holding, oracle_call


@pytest.fixture
def recallplan(tmp_path):
    def run(*arguments, fails=False, **environment):
        done = subprocess.run(
            [sys.executable, "-m", "retrieval", *arguments],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run


def test_the_demo_shows_each_feature(recallplan):
    dated, comparison, hop, relaxation, unknown = json.loads(recallplan("demo", "--json"))

    assert [hit["time"][:10] for hit in dated["hits"]] == ["2026-03-09"] * 2
    assert {"Postgres", "DynamoDB"} <= {hit["text"].split()[0] for hit in comparison["hits"]}
    assert "Lisbon" in hop["hits"][1]["text"]
    assert "through 'Priya Nair'" in hop["hits"][1]["why"][-1]
    assert (relaxation["coverage"], relaxation["hits"][0]["relaxed"]) == ("partial", True)
    assert unknown["coverage"] == "none"


def test_stats_lists_a_tenant_that_has_only_table_rows(recallplan, tmp_path):
    pytest.importorskip("pydantic")
    with Memory(tmp_path / "team.db", tenant="sim", embedder=None) as memory:
        memory.tables.append("holdings", [holding(1)])
        memory.tables.append("oracle_calls", [oracle_call("1")])
    stats = ("stats", "--store", "team.db")

    assert recallplan(*stats).endswith("table rows: 0 for default, 2 in all\n  sim: 2\n")
    as_bo = recallplan(*stats, "--tenant", "sim", "--viewer", "bo", "--json")
    assert json.loads(as_bo)["rows"] == {"sim": 1}


def test_add_search_stats_and_delete(recallplan):
    where = {"RECALLPLAN_STORE": "team.db", "RECALLPLAN_TENANT": "ana"}
    text = "We picked [bold]Postgres\x1b[2J"
    added = recallplan("add", text, "--actor", "Bo", "--time", "2026-03-09", **where).strip()
    question = ("search", "what did we decide yesterday?", "--now", "2026-03-10")

    explained = recallplan(*question, "--explain", **where)
    found = json.loads(recallplan(*question, "--json", **where))

    assert "must: time 2026-03-09" in explained
    assert "We picked [bold]Postgres[2J\n" in explained
    assert [(hit["id"], hit["text"]) for hit in found["hits"]] == [(added, text)]
    stats = json.loads(recallplan("stats", "--json", **where))
    assert (stats["tenants"], stats["dimensions"]) == ({"ana": 1}, 384)
    assert recallplan("delete", "--where", '{"actor": "Bo"}', **where) == "deleted 1\n"


def test_plan_needs_no_store_and_search_creates_none(recallplan, tmp_path):
    assert "facet: 'Kafka'" in recallplan("plan", "Kafka vs SQS")

    error = recallplan("search", "anything", "--store", "typo.db", fails=True)

    assert error.startswith("error: there is no store at typo.db")
    assert error.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments", ["serch x", "search", "search x -k many", "stats --\x1b[2J"])
def test_a_usage_error_is_one_line(recallplan, arguments):
    error = recallplan(*arguments.split(), fails=True)

    assert error.startswith("error: ")
    assert error.endswith("--help)\n")
    assert error[:-1].isprintable()


def start(folder, *arguments, **streams):
    command = [sys.executable, "-m", "retrieval", *arguments]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, **streams)


def test_an_export_can_be_piped_and_a_closed_pipe_is_quiet(recallplan, tmp_path):
    recallplan("add", "hello", "--embedder", "none")
    with (
        start(tmp_path, "export", stdout=subprocess.PIPE) as export,
        start(tmp_path, "import", "-", "--store", "b.db", stdin=export.stdout) as reader,
    ):
        assert (reader.stderr.read(), reader.wait()) == (b"", 0)

    for command in ("export", "stats"):
        reading, writing = os.pipe()
        os.close(reading)
        with start(tmp_path, command, "--store", "b.db", stdout=writing) as process:
            os.close(writing)
            assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output_is_one_line(tmp_path):
    with Path("/dev/full").open("w") as full, start(tmp_path, "plan", "x", stdout=full) as process:
        assert process.stderr.read() == b"error: [Errno 28] No space left on device\n"
        assert process.wait() == 1


def test_ctrl_c_is_quiet(tmp_path):
    os.mkfifo(fifo := tmp_path / "slow.jsonl")
    # Opening the pipe waits until the command has opened it too.
    with start(tmp_path, "import", fifo) as process, fifo.open("w"):
        process.send_signal(signal.SIGINT)

        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert list(tmp_path.iterdir()) == [fifo]
