"""The rows of tables in a tenant's export."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from retrieval import InputError, Memory, StoreError
from retrieval.files import archive, restoring
from tests.retrieval.files.conftest import write
from tests.servers.databases import empty_store
from tests.table_rows import ASKED, as_each_sees, fill, holding, message


@pytest.fixture
def old(recallplan):
    """A tenant with rows, whose export is out.jsonl."""
    with Memory("old.db", embedder=None) as memory:
        fill(memory)
        out = recallplan("export", "out.jsonl", "--store", "old.db")
        assert out == "exported 11, and 25 table rows\n"
        yield memory


def assert_is_copy(store, old):
    with Memory(store, embedder=None) as new:
        assert as_each_sees(new) == as_each_sees(old)
        assert new.tables.find_call(**ASKED) == old.tables.find_call(**ASKED)
        for record in new.records():
            assert len(new.tables.read(record.metadata["table"], record=record.id)) == 1


def resealed(change):
    """out.jsonl with its last row changed, and a checksum that fits."""
    *lines, row, _ = Path("out.jsonl").read_text().splitlines(keepends=True)
    text = "".join([*lines, json.dumps(change(json.loads(row))), "\n"])
    return text + json.dumps({"end": {"sha256": hashlib.sha256(text.encode()).hexdigest()}})


def test_rows_go_to_mongodb_and_back_with_their_owners_and_records(
    recallplan, old, standalone_store
):
    mongodb = empty_store(standalone_store)

    for _ in range(2):
        out = recallplan("import", "out.jsonl", "--store", mongodb)
        assert out == "imported 11, and 25 table rows\n"
    with Memory("new.db", embedder=None) as new:
        back = write("back.jsonl", recallplan("export", "--store", mongodb))
        assert new.import_files(back).rows == 25

    assert_is_copy(mongodb, old)
    assert_is_copy("new.db", old)
    assert recallplan("export", "--store", "new.db") == Path("out.jsonl").read_text()


def test_a_tenant_with_only_rows_is_moved_and_dropped(recallplan):
    with Memory("old.db", embedder=None) as memory:
        memory.tables.append("holdings", [holding(1)])
    out = recallplan("export", "out.jsonl", "--store", "old.db", "--json")

    assert json.loads(out) == {"exported": 0, "rows": 1}
    assert "would import 0, and 1 table row;" in recallplan("import", "out.jsonl", "--dry-run")
    recallplan("import", "out.jsonl")
    assert recallplan("tables") == "default: holdings 1\n"
    recallplan("delete", "--all")
    assert recallplan("tables") == "no rows\n"


def test_a_second_run_finishes_an_import_that_stopped_after_the_rows(recallplan, old, monkeypatch):
    def full_disk(*_, **__):
        raise StoreError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(restoring, "put", full_disk)
        recallplan.error("import", "out.jsonl")
    recallplan("import", "out.jsonl")

    assert_is_copy("recallplan.db", old)


def test_rows_that_came_from_parquet_get_no_second_record(recallplan, old):
    pytest.importorskip("pyarrow")
    old.tables.export("log", run="r1")
    recallplan("tables", "load", "log", "--embedder", "none")

    recallplan("import", "out.jsonl")

    assert_is_copy("recallplan.db", old)


def test_a_viewer_exports_only_their_rows_and_cannot_restore(recallplan, old):
    text = recallplan("export", "--store", "old.db", "--viewer", "bo")
    recallplan("import", write("bo.jsonl", text))

    assert [x for x in ("secret", "hoard", "oracle_calls", "decisions", "ops") if x in text] == []
    with Memory("recallplan.db", embedder=None) as new:
        before = as_each_sees(new)
        assert before[0] == as_each_sees(old)[2]
        with pytest.raises(InputError, match="a viewer cannot restore"):
            new.as_viewer("bo").import_files("out.jsonl")
        assert as_each_sees(new) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda line: line | {"version": [1, 0, "2030-01-01"]}, "the row has schema version 1.0"),
        (lambda line: {"row": line["row"]}, "the row lacks its table, run or version"),
        (lambda line: line | {"table": "trades"}, "unknown table 'trades'"),
        (lambda line: line | {"row": line["row"] | {"tick": -1}}, "row.tick must be"),
        (lambda line: line | {"row": 3}, "row: a row must be a mapping"),
        (lambda line: line | {"owner": 3}, "owner must be"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(recallplan, old, change, cause):
    assert f"bad.jsonl, line 37: {cause}" in recallplan.refused("bad.jsonl", resealed(change))


@pytest.mark.parametrize(
    "change",
    [
        lambda tables: tables.append("holdings", [holding(1)]),
        lambda tables: tables.delete_run("../ré/2"),
    ],
)
def test_a_change_of_rows_during_an_export_fails_it(recallplan, old, monkeypatch, change):
    original = archive.ExportWriter.table_row

    def table_row(writer, values, **labels):
        if labels["run"] == "secret":
            change(old.tables)
        original(writer, values, **labels)

    monkeypatch.setattr(archive.ExportWriter, "table_row", table_row)

    assert "changed during the export" in recallplan.error("export", "--store", "old.db")


def test_vectors_of_messages_move_without_a_model(recallplan, embedded):
    with Memory("old.db") as memory:
        memory.tables.append("messages", [message("wheat")])
    recallplan("export", "out.jsonl", "--store", "old.db")
    embedded.clear()

    recallplan("import", "out.jsonl")

    assert (recallplan("export"), embedded) == (Path("out.jsonl").read_text(), [])


def test_a_tenant_without_rows_loads_neither_the_row_models_nor_pyarrow(tmp_path):
    code = """if True:
        import sys
        from retrieval.cli import app
        for line in ("add kelp", "search kelp", "export a.jsonl", "import a.jsonl --tenant b"):
            app([*line.split(), "--embedder", "none"], standalone_mode=False)
        print({"retrieval.tables", "pyarrow"} & sys.modules.keys())"""

    out = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)

    assert out.endswith("imported 1\nset()\n")
