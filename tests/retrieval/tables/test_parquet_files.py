"""What an export's folder holds, what other tools make of it, and what `load` refuses."""

import json
import shutil
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrieval import InputError, Memory, StoreError
from retrieval.runs.parquet import files
from retrieval.tables import SchemaError, VersionMismatch, list_tables
from tests.table_rows import as_each_sees, contents, decision, fill, holding, message

PART = Path("log/holdings/bucket=0/part-0.parquet")
MANIFEST = Path("log/_export.json")


@pytest.fixture
def memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Memory(":memory:", embedder=None) as memory:
        yield memory


@pytest.fixture
def copy(memory):
    """An empty tenant. The folder `log` has the export of a full one."""
    fill(memory)
    memory.tables.export("log")
    return memory.for_tenant("copy")


def snapshot(folder="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def rewrite(change):
    pq.write_table(change(pq.ParquetFile(PART).read()), PART)


def with_version(table, major, minor):
    version = {"major": major, "minor": minor, "date": "2030-01-01"}
    return table.replace_schema_metadata({files.VERSION_KEY: json.dumps(version)})


def edit_manifest(**changes):
    MANIFEST.write_text(json.dumps(json.loads(MANIFEST.read_text()) | changes))


def flip_a_byte_of_data():
    column = pq.ParquetFile(PART).metadata.row_group(0).column(0)
    data = bytearray(PART.read_bytes())
    data[column.dictionary_page_offset + column.total_compressed_size - 1] ^= 1
    PART.write_bytes(data)


def test_files_are_partitioned_compressed_grouped_and_versioned(memory, monkeypatch):
    assert files.ROW_GROUP == 128 * 1024
    monkeypatch.setattr(files, "ROW_GROUP", 40)
    monkeypatch.setattr("retrieval.runs.reading._PAGE", 30)
    memory.tables.append("holdings", map(holding, range(101)))

    assert memory.tables.export("log") == {"holdings": 101}

    written = {path for path, content in snapshot().items() if content}
    assert written == {MANIFEST, PART, Path("log/holdings/bucket=1/part-1.parquet")}
    metadata = pq.ParquetFile(PART).metadata
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    assert [group.num_rows for group in groups] == [40, 40, 20]
    assert {groups[0].column(at).compression for at in range(metadata.num_columns)} == {"ZSTD"}
    version = json.loads(metadata.metadata[b"recallplan.schema_version"])
    assert version == {"major": 0, "minor": 1, "date": "2025-09-20"}


def test_wide_rows_end_a_group_early(memory, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_GROUP", 1)
    monkeypatch.setattr("retrieval.runs.reading._PAGE", 2)
    memory.tables.append("holdings", map(holding, range(6)))
    memory.tables.export("log")

    assert pq.ParquetFile(PART).num_row_groups == 3


@pytest.mark.parametrize("table", list_tables(), ids=lambda table: table.name)
def test_pyarrow_and_duckdb_read_the_declared_types(memory, copy, table):
    arrow = pq.read_table(f"log/{table.name}")
    duck = duckdb.sql(f"FROM 'log/{table.name}/*/*.parquet'")
    duck_types = dict(zip(duck.columns, map(str, duck.types), strict=True))
    expected = {
        "string": ("string", "VARCHAR"),
        "int64": ("int64", "BIGINT"),
        "float64": ("double", "DOUBLE"),
        "struct": (("struct<", "map<"), ("STRUCT(", "MAP(")),
        "list<struct>": (("list<element: struct<", "list<element: map<"), ("STRUCT(", "MAP(")),
    }

    assert len(arrow) == len(duck.fetchall()) == len(memory.tables.read(table.name))
    assert sorted(map(int, arrow["bucket"].to_pylist())) == sorted(
        row.bucket for row in memory.tables.read(table.name)
    )
    for column in table.columns:
        assert duck_types[column.name].startswith(expected[column.type][1])
        if column.name != "bucket":  # which pyarrow infers from the folders' names
            field = arrow.schema.field(column.name)
            assert str(field.type).startswith(expected[column.type][0])
            assert field.nullable == column.nullable


def test_the_fields_of_a_struct_are_typed_columns(memory):
    claims = [{"price": 3, "days": [1], "note": "a"}, {"price": 2.5, "sure": True, "note": [1]}]
    rows = [message("x", tick=100 * n, claims=each) for n, each in enumerate(claims)]
    memory.tables.append("messages", rows)
    memory.tables.export("log")

    found = duckdb.sql("SELECT claims.* FROM 'log/messages/*/*.parquet' ORDER BY tick")

    assert list(map(str, found.types)) == ["BIGINT[]", "VARCHAR", "DOUBLE", "BOOLEAN"]
    assert found.fetchall() == [([1], "a", 3.0, None), (None, "[1]", 2.5, True)]


KEYS = st.sampled_from(["a", "A", "b", "key", "value", "", "a.b", "é", "\0"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, -0.0, 2.5, 2**63 - 1, "", "1", "null", "é\0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
STRUCTS = st.dictionaries(KEYS, VALUES, max_size=3)


@settings(max_examples=30)
@given(st.lists(st.tuples(STRUCTS, st.lists(STRUCTS, max_size=2)), min_size=1, max_size=4))
def test_any_structs_load_back_equal(memory, structs):
    copy = memory.for_tenant("copy")
    seen = {"observer_agent_id": "ana", "context_hash": "c"}
    rows = [
        seen | {"tick": 60 * n, "exchange_snapshot": one, "salient_agent_pairs": many}
        for n, (one, many) in enumerate(structs)
    ]
    for each in (memory, copy):
        each.drop_tenant()
    memory.tables.append("scenarios_seen", rows)

    memory.tables.export("log", overwrite=True)
    copy.tables.load("log")

    assert contents(copy) == contents(memory)
    assert len(duckdb.sql("FROM 'log/scenarios_seen/*/*.parquet'").fetchall()) == len(rows)


def test_the_deepest_struct_loads_back_equal(memory):
    deep = 1
    for level in range(31):
        deep = {"a": deep} if level % 2 else [deep]
    memory.tables.append("decisions", [decision(deep)])
    memory.tables.export("log")

    assert memory.for_tenant("copy").tables.load("log") == {"decisions": 1}
    assert contents(memory.for_tenant("copy")) == contents(memory)


def through_duckdb(table):
    options = "FORMAT parquet, PARTITION_BY bucket"
    duckdb.sql(f"COPY (FROM 'log/{table}/*/*.parquet') TO 'new/{table}' ({options})")


def through_polars(table):
    polars = pytest.importorskip("polars")
    frame = polars.read_parquet(f"log/{table}")
    assert frame.schema["tick"] == frame.schema["bucket"] == polars.Int64
    frame.write_parquet(f"new/{table}.parquet")


@pytest.mark.parametrize("tool", [through_duckdb, through_polars])
def test_an_export_that_another_tool_has_rewritten_loads_back_equal(memory, copy, tool):
    Path("new").mkdir()
    for table in list_tables():
        tool(table.name)

    copy.tables.load("new")

    assert as_each_sees(copy) == as_each_sees(memory)


def test_a_map_that_polars_1_has_made_a_list_of_entries_loads_as_an_object(memory):
    Path("log").mkdir()
    row = decision("x", run="r", token_value_estimates=[{"key": "tea", "value": 0.5}])
    pq.write_table(pa.Table.from_pylist([row]), "log/decisions.parquet")

    memory.tables.load("log")

    assert memory.tables.read("decisions")[0].token_value_estimates == {"tea": 0.5}


def test_an_edit_to_a_struct_is_not_undone_by_its_original(memory):
    memory.tables.append("messages", [message("x", claims={"n": n, "m": n}) for n in (1, 2.5)])
    memory.tables.export("log")
    edited = "SELECT * REPLACE ({'n': claims.n * 2, 'm': claims.m} AS claims)"
    duckdb.sql(f"COPY ({edited} FROM 'log/messages/*/*.parquet') TO 'messages.parquet'")
    copy = memory.for_tenant("copy")

    copy.tables.load(".")

    assert repr(copy.tables.read("messages")[0].claims) == "{'m': 1, 'n': 2.0}"


@pytest.mark.parametrize(
    ("damage", "error", "cause"),
    [
        (lambda: rewrite(lambda x: with_version(x, 1, 0)), VersionMismatch, "parquet has schema"),
        (
            lambda: edit_manifest(version={"major": 1, "minor": 0, "date": "2030-01-01"}),
            VersionMismatch,
            r"log has schema version 1\.0",
        ),
        (lambda: rewrite(lambda x: with_version(x, "one", 0)), InputError, "its schema version"),
        (lambda: PART.write_bytes(PART.read_bytes()[:-9]), InputError, "part-0.parquet is damaged"),
        (lambda: PART.write_text("tick,agent_id\n"), InputError, "is not Parquet"),
        (lambda: PART.write_text(""), InputError, "is not Parquet"),
        (flip_a_byte_of_data, InputError, "is damaged.*checksum"),
        (PART.unlink, InputError, "has 5 rows of holdings, but 6 were exported"),
        (lambda: shutil.copy(PART, PART.with_stem("copy")), InputError, "has 7 rows of holdings"),
        (lambda: rewrite(lambda x: x.drop("run")), InputError, "lacks these columns.*: run"),
        (lambda: rewrite(lambda x: x.append_column("x", [[1]])), InputError, "has the column 'x'"),
        (
            lambda: rewrite(lambda x: x.drop("quantity").append_column("quantity", [["many"]])),
            SchemaError,
            r"part-0.parquet, row 1: row\.quantity must be a finite number",
        ),
        (
            lambda: rewrite(
                lambda x: x.drop("original_json").append_column("original_json", [["["]])
            ),
            InputError,
            "row 1: original_json is not a JSON object",
        ),
        (lambda: edit_manifest(finished=False), InputError, "was interrupted"),
        (lambda: MANIFEST.write_text("[]"), InputError, "_export.json is damaged"),
        (lambda: shutil.rmtree("log"), InputError, "there is no log"),
        (lambda: (shutil.rmtree("log"), Path("log").mkdir()), InputError, "log has no rows"),
    ],
)
def test_a_damaged_or_foreign_folder_loads_nothing(copy, damage, error, cause):
    damage()

    with pytest.raises(error, match=cause):
        copy.tables.load("log")
    assert (copy.tables.runs(), copy.count()) == ({}, 0)


def test_a_later_minor_version_loads_with_a_warning_and_litter_is_ignored(memory, copy, caplog):
    rewrite(lambda x: with_version(x.append_column("colour", pa.array(["gold"])), 0, 2))
    for name in (".DS_Store", "._part-0.parquet", "_SUCCESS"):
        PART.with_name(name).write_text("litter")

    copy.tables.load("log")

    assert contents(copy) == contents(memory)
    assert "['colour'] are left out" in caplog.text


def test_an_export_replaces_only_an_export_with_no_more_rows(memory, copy):
    Path("log/notes.txt").write_text("mine")
    memory.tables.append("holdings", [holding(4)], run="r1")
    assert memory.tables.export("log")["holdings"] == 7
    before = snapshot()

    with pytest.raises(InputError, match="has 2 rows of the run 'r1' in decisions"):
        memory.tables.export("log", tables=["holdings"])
    assert snapshot() == before

    assert memory.tables.export("log", run="secret", overwrite=True) == {"decisions": 1}
    assert {x.name for x in Path("log").iterdir()} == {"_export.json", "decisions", "notes.txt"}
    Path("log/decisions/mine.csv").write_text("mine")
    with pytest.raises(InputError, match=r"mine\.csv is in the way"):
        memory.tables.export("log", overwrite=True)


def test_a_failed_export_keeps_the_older_one(memory, copy, monkeypatch):
    before, write = snapshot(), files.PartWriter.write

    def deleting(writer, rows):
        memory.tables.delete_run("secret")
        write(writer, rows)

    monkeypatch.setattr(files.PartWriter, "write", deleting)
    with pytest.raises(StoreError, match="rows of decisions were deleted during the export"):
        memory.tables.export("log")
    assert snapshot() == before


@pytest.mark.parametrize(
    ("folder", "options", "cause"),
    [
        ("new", {"run": "typo"}, "no rows of the run 'typo'"),
        ("new", {"tables": ["holding"]}, "unknown table"),
        ("new", {"tables": []}, "at least one table"),
        ("", {}, "folder must be a path"),
        (MANIFEST, {}, "is a file"),
        (MANIFEST / "new", {}, "cannot write"),
    ],
)
def test_a_mistaken_export_writes_nothing(memory, copy, folder, options, cause):
    before = snapshot()

    with pytest.raises(InputError, match=cause):
        memory.tables.export(folder, **options)
    assert snapshot() == before


@pytest.mark.parametrize("method", ["export", "load"])
def test_a_missing_extra_names_its_install_command(memory, monkeypatch, method):
    monkeypatch.setitem(sys.modules, "pyarrow", None)

    with pytest.raises(ImportError, match=r"not installed: pip install 'recallplan\[tables\]'"):
        getattr(memory.tables, method)("log")
