import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from retrieval import Memory, StoreError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def newer_store(path):
    Memory(path).close()
    run_sql(path, "PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer_store, "format 99.*upgrade"),
        (lambda path: run_sql(path, "CREATE TABLE mine (x)"), "not a recallplan store"),
        (lambda path: path.write_text("my notes\n" * 100), "not a recallplan store"),
        (lambda path: path.write_text("x"), "not a recallplan store"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(path, make, message):
    make(path)
    before = path.read_bytes()

    with pytest.raises(StoreError, match=message):
        Memory(path)

    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_path_that_cannot_be_a_store_says_why(tmp_path):
    with pytest.raises(StoreError, match="is a folder"):
        Memory(tmp_path)
    with pytest.raises(StoreError, match="no folder"):
        Memory(tmp_path / "missing" / "memory.db")


def test_format_1_opens_whole(path):
    run_sql(path, Path(__file__).with_name("format_1.sql").read_text())

    with Memory(path, tenant="ana", embedder=None) as memory:
        assert memory.get("a").to_dict() == {
            "id": "a",
            "text": "We picked Postgres",
            "time": "2026-03-09T10:00:00.123000+00:00",
            "actor": "Bo",
            "thread": "standup",
            "title": "Storage",
            "kind": "fact",
            "key": "database",
            "source": "notes.md",
            "metadata": {"tags": ["db"]},
        }
        assert memory.search("postgres").hits[0].id == "a"
        assert memory.search("unrelated", vector=[0, 1]).hits[0].id == "b"


def test_terms_from_another_analyser_are_not_trusted(path):
    with Memory(path, embedder=None) as memory:
        memory.add("boiler serviced", id="a")
    run_sql(path, "UPDATE records SET analyser = 0, terms = 'stale'")

    with Memory(path, embedder=None) as memory:
        assert [hit.id for hit in memory.search("boiler").hits] == ["a"]


def test_a_reader_that_the_log_has_left_behind_loads_afresh(path):
    with Memory(path, embedder=None) as reader, Memory(path, embedder=None) as writer:
        writer.add("boiler one")
        reader.search("boiler")
        writer.add("boiler two")
        writer.add("boiler three")
        run_sql(path, "DELETE FROM changes WHERE version = 2")

        assert len(reader.search("boiler").hits) == 3


def test_search_never_writes(path):
    with Memory(path) as memory, closing(sqlite3.connect(path)) as watcher:
        memory.add("boiler")
        before = watcher.execute("PRAGMA data_version").fetchone()

        memory.search("boiler")
        memory.for_tenant("new").search("boiler")

        assert watcher.execute("PRAGMA data_version").fetchone() == before


def test_processes_create_and_write_one_file_together(path):
    code = (
        "import sys; from retrieval import Memory; memory = Memory(sys.argv[1], embedder=None)\n"
        "for n in range(20): memory.add('boiler')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, path]) for _ in range(4)]
    with Memory(path, embedder=None) as reader:
        while any(writer.poll() is None for writer in writers):
            acknowledged = reader.count()
            assert len(reader.search("boiler", k=100).hits) >= acknowledged

        assert [writer.returncode for writer in writers] == [0] * 4
        assert len(reader.search("boiler", k=100).hits) == 80
