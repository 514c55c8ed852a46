"""`recallplan tables`."""

import json
from pathlib import Path

import pytest
from typer.main import get_command

from retrieval import Memory
from retrieval.cli import tables
from tests.table_rows import contents, decision, holding, message

CONTROLS = "\x1b[2J\x07\x9b\u202e\r"


@pytest.fixture
def memory(recallplan):
    with Memory("recallplan.db", embedder=None) as memory:
        rows = [holding(tick, "ana" if tick % 2 else "bo") for tick in range(98, 103)]
        memory.tables.append("holdings", rows, run="r1")
        memory.tables.append("holdings", [holding(0)], run="r2")
        to_ops = message("wheat", "group", audience={"groups": ["ops"]})
        memory.tables.append("messages", [to_ops], run="r1")
        memory.tables.append("decisions", [decision("hoard")], run="secret")
        yield memory


@pytest.mark.parametrize("command", get_command(tables.app).commands)
def test_help_has_an_example(recallplan, command):
    assert f"Example: recallplan tables {command}" in recallplan("tables", command, "--help")


def test_runs_are_listed_by_default_as_the_viewer_sees_them(recallplan, memory):
    listed = "r1: holdings 5, messages 1\nr2: holdings 1\n"

    assert recallplan("tables") == f"{listed}secret: decisions 1\n"
    assert recallplan("tables", "--viewer", "bo", "--group", "ops") == listed
    assert json.loads(recallplan("tables", "list", "--json")) == {"runs": memory.tables.runs()}
    assert recallplan("tables", "read", "messages", "--viewer", "bo") == "no rows\n"
    # An option before the subcommand is refused, and never ignored.
    assert "put read before" in recallplan.error("tables", "--viewer", "bo", "read", "decisions")


def test_describe_needs_no_store(recallplan):
    text = recallplan("tables", "describe", "Identity Edges")
    described = json.loads(recallplan("tables", "describe", "holdings", "--json"))

    assert text.startswith("identity_edges, version 0.1")
    assert text.endswith("  edge_weight        float64\n  edge_sign          int64 or null\n")
    assert [each["type"] for each in described["columns"]][2:] == ["string", "string", "float64"]
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("options", "ticks"),
    [
        ("--ticks 99", [99]),
        ("--ticks 0-99", [98, 99, 0]),
        ("--ticks 101-", [101, 102]),
        ("--run r2", [0]),
        ('--where {"agent_id":"bo"} -n 2', [98, 100]),
    ],
)
def test_read_chooses_rows(recallplan, memory, options, ticks):
    page = json.loads(recallplan("tables", "read", "holdings", *options.split(), "--json"))

    assert [row["tick"] for row in page["rows"]] == ticks
    assert bool(page["next_cursor"]) == ("-n" in options)


def test_read_goes_by_pages(recallplan, memory):
    recallplan("tables", "read", "holdings", "-n", "4")

    rest = recallplan("tables", "read", "holdings", "--cursor", recallplan.log.split()[-1])

    assert rest.splitlines() == [
        "== r1",
        'tick=102 agent_id="bo" token_id="wheat" quantity=1.5',
        "== r2",
        'tick=0 agent_id="ana" token_id="wheat" quantity=1.5',
    ]


def test_stored_text_stays_text(recallplan, memory):
    text = f"{CONTROLS}\n== r9 {'麦' * 60}"
    memory.tables.append("messages", [message(text, claims={text: 1})], run=f"r{CONTROLS}\nx")

    lines = (recallplan("tables") + recallplan("tables", "read", "messages")).split("\n")

    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    assert [line for line in lines if line.startswith("==")] == ["== r[2J x", "== r1"]
    assert json.loads(recallplan("tables", "read", "messages", "--json"))["rows"][0]["text"] == text


def test_export_and_load(recallplan, memory, embedded):
    pytest.importorskip("pyarrow")
    counts = {"messages": 1, "decisions": 1, "holdings": 6}
    load = ("tables", "load", "log", "--store", "new.db")

    out = recallplan("tables", "export", "log", "--run", "r2", "--table", "holdings")
    assert out == "exported holdings 1\n"
    assert (recallplan(*load), embedded) == ("added holdings 1\n", [])
    assert json.loads(recallplan("tables", "export", "log", "--json")) == {"exported": counts}
    assert json.loads(recallplan(*load, "--json")) == {"added": counts | {"holdings": 5}}

    assert len(embedded) == 2
    with Memory("new.db", embedder=None) as new:
        assert contents(new) == contents(memory)
    as_bo = ("tables", "export", "log", "--viewer", "bo")
    assert "overwrite" in recallplan.error(*as_bo)
    assert recallplan(*as_bo, "--overwrite") == "exported holdings 6\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--store typo.db", "there is no store"),
        ("read holdings --store typo.db", "there is no store"),
        ("export log --store typo.db", "there is no store"),
        ("load typo --store typo.db", "there is no typo"),
        ("describe holding", "unknown table 'holding'"),
        ("read holdings --ticks 9-1", "--ticks must be like 5"),
        ("read holdings --ticks soon", "--ticks must be like 5"),
        ("read holdings --where agent_id=bo", "--where must be JSON"),
        ('read holdings --where {"agent":"bo"}', "no column 'agent'"),
        ("read holdings -n 0", "limit must be"),
    ],
)
def test_mistakes(recallplan, memory, arguments, cause):
    if arguments.startswith("load"):
        pytest.importorskip("pyarrow")

    assert cause in recallplan.error("tables", *arguments.split())
    assert not Path("typo.db").exists()


def test_an_empty_folder_name_is_not_the_current_folder(recallplan, memory):
    assert "folder must be a path" in recallplan.error("tables", "export", "")


def test_deleting_the_tenant_counts_its_rows(recallplan, memory):
    assert recallplan("delete", "--all") == "deleted 2 records and 8 rows of tables\n"
