"""A file of format 1 is read as it is, and its first write upgrades it."""

import os
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from typer.testing import CliRunner

from planner.text.analysis import ANALYSER_VERSION
from retrieval import Memory, StoreError
from retrieval.cli import app
from tests.executors.stores.sqlite.test_file import run_sql
from tests.faults.support import PROCESSES, in_child
from tests.faults.test_disks import read_only, store_of_an_ordinary_user

FORMAT_1 = Path(__file__).with_name("format_1.sql").read_text() + "PRAGMA journal_mode = WAL;"
CHANGE = {"text": "Went over to MySQL", "id": "new", "keywords": ["engine"], "replaces": ["a"]}


@pytest.fixture
def path(tmp_path):
    run_sql(tmp_path / "memory.db", FORMAT_1)
    return tmp_path / "memory.db"


def opened(path):
    return Memory(path, tenant="ana", embedder=None)


def query(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def marks(memory):
    return [(hit.id, hit.superseded) for hit in memory.search("postgres").hits]


def test_the_first_write_upgrades_it_under_a_reader(path):
    before = path.read_bytes()
    with opened(path) as reader, opened(path) as writer:
        records = reader.records()
        assert (marks(reader), reader.count(where={"replaces": "a"})) == ([("a", False)], 0)
        assert (path.read_bytes(), query(path, "PRAGMA user_version")) == (before, [(1,)])

        writer.add(**CHANGE)

        assert marks(reader) == [("new", False), ("a", True)]
        assert reader.records()[:2] == records
        assert reader.search("unrelated", vector=[0, 1]).hits[0].id == "b"
    opened(fresh := path.with_name("fresh.db")).close()
    for statement in ("PRAGMA user_version", "SELECT sql FROM sqlite_master ORDER BY name"):
        assert query(path, statement) == query(fresh, statement)


def test_a_client_of_format_1_that_has_the_file_open_can_no_longer_read_records(path):
    with closing(sqlite3.connect(path)) as old, opened(path) as memory:
        columns = [name for _, name, *_ in old.execute("PRAGMA table_info(records)")]
        select = f"SELECT {', '.join(columns)} FROM records"
        assert old.execute(select).fetchall()

        memory.as_viewer("bo").add("My salary", visibility="private")

        with pytest.raises(sqlite3.OperationalError, match="no such column"):
            old.execute(select)


def write_until_killed(path, statements):
    connect, seen = sqlite3.connect, count()

    def trace(statement):
        if next(seen) == statements:
            os.kill(os.getpid(), signal.SIGKILL)

    def keeping(*arguments, **options):
        connections.append(connect(*arguments, **options))
        return connections[-1]

    connections, sqlite3.connect = [], keeping
    with opened(path) as memory:
        connections[-1].execute("PRAGMA cache_size = 1")  # so that pages reach the disk early
        connections[-1].set_trace_callback(trace)
        memory.add("Went over to MySQL", id="new", keywords=["engine"])


def test_a_kill_before_any_statement_leaves_a_whole_store(tmp_path):
    for statements in count():
        run_sql(path := tmp_path / f"{statements}.db", FORMAT_1)
        writer = PROCESSES.Process(target=write_until_killed, args=(path, statements))
        writer.start()
        writer.join()

        with opened(path) as memory:
            state = (query(path, "PRAGMA user_version"), [each.id for each in memory.records()])
            assert state in [([(1,)], ["a", "b"]), ([(2,)], ["a", "b", "new"])]
            memory.add(**CHANGE)
            assert marks(memory) == [("new", False), ("a", True)]
        if writer.exitcode != -signal.SIGKILL:
            break
    assert (writer.exitcode, statements > 10) == (0, True)


def search_read_only():
    with store_of_an_ordinary_user() as other:
        run_sql(path := other.with_name("old.db"), FORMAT_1)
        with read_only(path, path.parent), opened(path) as memory:
            with pytest.raises(StoreError, match="readonly"):
                memory.add(**CHANGE)
            return marks(memory)


def test_a_read_only_file_is_searched():
    assert in_child(search_read_only) == [("a", False)]


def test_a_file_that_a_later_release_has_upgraded_is_no_longer_written(path):
    with opened(path) as memory:
        run_sql(path, "PRAGMA user_version = 99")

        with pytest.raises(StoreError, match="format 99"):
            memory.add("Too late")


def test_deleted_ids_leave_the_index_of_replacements(path):
    with opened(path) as memory:
        for delete in (lambda: memory.delete("new"), memory.drop_tenant):
            memory.add(**CHANGE)
            assert query(path, "SELECT id, replaced FROM replacements") == [("new", "a")]
            delete()
            assert query(path, "SELECT * FROM replacements") == []


def test_the_upgrade_takes_deleted_ids_out_of_the_log(path):
    run_sql(path, """INSERT OR REPLACE INTO changes VALUES ('other', 1, '["gone"]')""")
    with opened(path) as memory:
        memory.add(**CHANGE)

    assert query(path, "SELECT written FROM changes") == [('["new"]',)]


def test_a_purge_with_nothing_to_erase_leaves_the_format(path):
    with opened(path) as memory:
        assert memory.purge() == 0

    assert query(path, "PRAGMA user_version") == [(1,)]


def test_the_upgrade_command_stores_the_analysis_and_changes_no_record(path):
    kept = "SELECT tenant, id, position, time, text, metadata, vectors FROM records ORDER BY 1, 2"
    before = query(path, kept)

    outputs = [CliRunner().invoke(app, ["upgrade", "--store", str(path)]).stdout for _ in "12"]

    assert outputs == [f"upgraded {len(before)}\n", "upgraded 0\n"]
    assert query(path, kept) == before
    assert query(path, "SELECT DISTINCT analyser FROM records") == [(ANALYSER_VERSION,)]
