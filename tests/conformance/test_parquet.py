"""Parquet export and load on the stores. tests/retrieval/tables has what concerns the files."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq

from retrieval.tables import TableName
from tests.conformance.matrix import on, on_each_database, on_each_write_path
from tests.table_rows import ASKED, as_each_sees, contents, fill, holding, message


@on("sqlite", "sqlite_async", "mongodb", "mongodb_async")
def test_every_table_loads_back_equal_and_only_once(text_only, tmp_path):
    fill(text_only)
    copy = text_only.for_tenant("copy")

    counts = text_only.tables.export(tmp_path / "log")

    assert list(counts) == list(TableName)
    assert copy.tables.load(tmp_path / "log") == counts
    assert copy.tables.load(tmp_path / "log") == dict.fromkeys(counts, 0)
    assert as_each_sees(copy) == as_each_sees(text_only)
    assert copy.tables.find_call(**ASKED) == text_only.tables.find_call(**ASKED) is not None


@on_each_database
def test_loaded_messages_are_embedded_and_lead_to_their_rows(memory, tmp_path):
    memory.tables.append("messages", [message("The price of wheat will fall")])
    memory.tables.export(tmp_path / "log")
    copy = memory.for_tenant("copy")
    copy.tables.load(tmp_path / "log")

    (hit,) = copy.search("is grain getting cheaper?").hits

    assert copy.tables.read("messages", record=hit.id) == memory.tables.read("messages")


@on_each_database
def test_a_load_restores_a_deleted_copy_of_a_repeated_row_each_time(text_only, tmp_path):
    text_only.tables.append("messages", [message("again")] * 2)
    text_only.tables.export(tmp_path / "log")

    for oldest in text_only.records():
        text_only.delete(oldest.id)
        assert text_only.tables.load(tmp_path / "log") == {"messages": 1}
    assert text_only.tables.runs() == {"default": {"messages": 2}}


@on_each_write_path
def test_loads_that_race_store_the_rows_once(connect, tmp_path):
    clients = [connect(embedder=None) for _ in range(3)]
    source = clients[0].for_tenant("source")
    source.tables.append("holdings", [holding(1)] * 3)
    source.tables.export(tmp_path / "log")

    with ThreadPoolExecutor(3) as pool:
        added = pool.map(lambda each: each.tables.load(tmp_path / "log")["holdings"], clients)

    assert sorted(added) == [0, 0, 3]
    assert contents(clients[0]) == contents(source)


@on_each_database
def test_a_viewer_exports_what_a_tenant_without_the_hidden_rows_would(text_only, tmp_path):
    clean = text_only.for_tenant("clean")
    for memory in (text_only, clean):
        memory.tables.append("messages", [message("open", claims={"price": 3})])
    hidden = message("aside", "private", tick=900, claims={"price": "high", "plan": 1})
    text_only.tables.append("messages", [hidden], run="secret")

    def exported(memory, folder):
        memory.as_viewer("bo").tables.export(folder)
        return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("*") if x.is_file()}

    assert exported(text_only, tmp_path / "one") == exported(clean, tmp_path / "other")
    assert pq.read_table(tmp_path / "one/messages")["text"].to_pylist() == ["open"]


@on_each_database
def test_a_viewer_owns_what_they_load_and_learns_of_no_hidden_twin(text_only, tmp_path):
    said = [message("aside", "private"), message("to ops", "group", audience={"groups": ["ops"]})]
    text_only.tables.append("messages", [*said, message("open")])
    text_only.tables.export(tmp_path / "log")
    ana, bo = text_only.as_viewer("ana"), text_only.as_viewer("bo")
    seen_by_ana = contents(ana)

    assert bo.tables.load(tmp_path / "log") == {"messages": 2}
    assert bo.tables.load(tmp_path / "log") == {"messages": 0}
    assert sorted(x.text for x in text_only.records(where={"owner": "bo"})) == ["aside", "to ops"]
    assert contents(ana) == seen_by_ana
