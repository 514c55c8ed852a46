"""Keywords, replaces and key scopes in imported files and as options of the commands."""

import json
from pathlib import Path

import pytest

from tests.retrieval.files.conftest import stored, write

OLD = {"id": "1", "text": "The gate code is 4410"}
NEW = {"id": "2", "text": "Now 9021", "keywords": ["gate", "pin"], "replaces": [1]}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def test_json_lines_may_name_a_later_record_or_a_stored_one(recallplan):
    new, _ = recallplan.imported("a.jsonl", lines(NEW, OLD))
    *_, newest = recallplan.imported("b.jsonl", lines({"text": "Now 7777", "replaces": "2"}))

    assert (new.keywords, new.replaces, newest.replaces) == (("gate", "pin"), ("1",), ("2",))
    unknown = write("c.jsonl", lines({"text": "x"}, {"text": "y", "replaces": ["9"]}))
    assert "replaces names '9'" in recallplan.error("import", unknown, "--embedder", "none")
    assert len(stored()) == 3


def test_another_programs_keywords_column_stays_metadata(recallplan):
    (record,) = recallplan.imported("a.csv", "text,keywords\nFan broke,noise\n")

    assert (record.keywords, record.metadata) == ((), {"keywords": "noise"})


@pytest.mark.parametrize("cell", ["fan, loud noise", "fan;loud noise;", '["fan","loud noise"]'])
def test_a_mapped_cell_is_split(recallplan, cell):
    table = f"text\tTags\nIt broke\t{cell}\n"

    (record,) = recallplan.imported("a.tsv", table, "--map", "keywords=Tags")

    assert record.keywords == ("fan", "loud noise")


def test_a_broken_list_is_named(recallplan):
    error = recallplan.refused("a.csv", "text,Tags\nIt broke,[fan\n", "--map", "keywords=Tags")

    assert "line 2: keywords must be a JSON list, or items separated by commas" in error


def test_the_commands_take_lists_as_repeated_options(recallplan):
    add = ("add", "--embedder", "none", "--key", "gate", "--key-scope")
    assert "no store" in recallplan.error(*add, "bo", "Now 9021", "--replaces", "1")
    recallplan(*add, "ana", OLD["text"], "--id", "1")

    recallplan(*add, "bo", "Now 9021", "--replaces", "1", "--keywords", "a, b", "--keywords", "pin")

    new = stored()[1]
    assert (new.key_scope, new.keywords, new.replaces) == ("bo", ("a, b", "pin"), ("1",))
    for command in ("search", "plan"):
        asking = (command, "gate code", "--embedder", "none")
        assert "asker must be" in recallplan.error(*asking, "--asker", " ")
        assert "at most 8" in recallplan.error(*asking, *["--queries", "pin"] * 9)


def test_an_export_of_format_1_is_read_whole(recallplan):
    """The release with format 1 wrote the file, so never edit it."""
    export = Path(__file__).with_name("format_1.jsonl").read_text()

    recallplan.imported("old.jsonl", export)

    assert recallplan("export").splitlines()[1:-1] == export.splitlines()[1:-1]
