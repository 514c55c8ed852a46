"""Table rows in a SQLite file: kills, old files, erasure and damage."""

import os
import signal

import pytest

from executors.stores.sqlite import table_rows
from retrieval import Memory, StoreError
from tests.executors.stores.sqlite.test_file import run_sql
from tests.executors.stores.sqlite.test_upgrade import FORMAT_1
from tests.faults.support import PROCESSES
from tests.table_rows import ASKED, holding, message, oracle_call


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


def append_until_killed(path):
    table_rows.log_write = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # the append's last step
    Memory(path, embedder=None).tables.append("messages", [message("wheat"), message("rye")])


def test_a_killed_append_leaves_neither_rows_nor_records(path):
    writer = PROCESSES.Process(target=append_until_killed, args=(path,))
    writer.start()
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    with Memory(path, embedder=None) as memory:
        assert (memory.tables.runs(), memory.count()) == ({}, 0)


def test_format_1_has_no_rows_until_an_append_upgrades_it(path):
    run_sql(path, FORMAT_1)
    before = path.read_bytes()
    with Memory(path, tenant="ana", embedder=None) as memory:
        tables = memory.tables
        assert (tables.read("holdings"), tables.runs(), tables.find_call(**ASKED)) == ([], {}, None)
        assert path.read_bytes() == before
        tables.append("holdings", [holding(1)])
        assert (tables.runs(), memory.count()) == ({"default": {"holdings": 1}}, 2)


@pytest.mark.parametrize(
    "forget",
    [
        lambda memory: memory.delete(where={"kind": "message"}),
        lambda memory: memory.tables.delete_run("samovar_run"),
        lambda memory: memory.drop_tenant(),
    ],
)
def test_a_forgotten_message_leaves_the_file(path, forget):
    def holds_it():
        return any(b"samovar" in file.read_bytes() for file in path.parent.iterdir())

    with Memory(path, embedder=None) as memory:
        memory.tables.append("messages", [message("a samovar")], run="samovar_run")
        assert holds_it()
        forget(memory)
        assert not holds_it()


def test_finding_a_call_takes_no_more_work_among_many(path):
    def steps_among(calls):
        with Memory(path, tenant=f"{calls}", embedder=None) as memory:
            memory.tables.append("oracle_calls", (oracle_call("0", engine=f"{n}") for n in calls))
            connection, steps = memory._operations.backend.store._file._connection, []
            connection.set_progress_handler(lambda: steps.append(1), 1)
            assert memory.tables.find_call(**ASKED | {"engine": f"{calls[-1]}"})
            return len(steps)

    assert steps_among(range(2)) * 2 > steps_among(range(500))


@pytest.mark.parametrize("damage", ["body = '{'", "body = '3'", "body = '{}'", "access = '[]'"])
def test_a_damaged_row_is_an_error(path, damage):
    with Memory(path, embedder=None) as memory:
        memory.tables.append("holdings", [holding(1)])
        run_sql(path, f"UPDATE table_rows SET {damage}")
        with pytest.raises(StoreError, match="damaged"):
            memory.tables.read("holdings")
