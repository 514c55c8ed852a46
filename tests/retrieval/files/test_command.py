"""What holds for every command. tests/retrieval/cli runs them as processes."""

from pathlib import Path

import pytest
from pymongo import MongoClient
from typer.main import get_command

from retrieval import Memory, cli
from tests.retrieval.files.conftest import write

READERS = ("search x", "plan x", "stats", "delete x", "export", "reembed --embedder m")
CONTROLS = "\x1b[2J\x07\x9b\u202e\r"


@pytest.mark.parametrize("command", get_command(cli.app).commands)
def test_help_has_an_example(recallplan, command):
    assert f"recallplan {command}" in recallplan(command, "--help").partition("Example")[2]


def test_no_command_is_a_usage_error_that_shows_the_help(recallplan):
    help = recallplan("--help")

    assert (*recallplan.run(), recallplan.log) == (2, "", help)


@pytest.mark.parametrize("command", READERS)
def test_a_mistyped_store_is_not_created(recallplan, mongod, command):
    empty = write("empty.db", "")

    for store in ("typo.db", empty, mongod.uri("typo")):
        error = recallplan.error(*command.split(), "--store", store)
        assert error.startswith("there is no store at")
        assert "mongodb://" not in error

    assert [(path, path.stat().st_size) for path in Path().iterdir()] == [(empty, 0)]
    with MongoClient(mongod.uri("typo")) as client:
        assert "typo" not in client.list_database_names()


@pytest.mark.parametrize(
    "arguments", [(" ",), ("x", "--time", "soon"), ("x", "--metadata", "[]"), ("x", "--tenant", "")]
)
def test_a_refused_add_makes_no_store(recallplan, arguments):
    assert "must be" in recallplan.error("add", *arguments, "--embedder", "none")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("arguments", ["", "--where {}", "x --all"])
def test_deleting_all_takes_the_flag_and_nothing_else(recallplan, arguments):
    recallplan("add", "hello", "--embedder", "none")

    assert "--all" in recallplan.error("delete", *arguments.split())
    assert recallplan("delete", "--all") == "deleted 1\n"


def test_no_control_character_reaches_the_terminal(recallplan):
    options = "--embedder", "none", "--tenant", f"t{CONTROLS}"
    bad = write(f"bad{CONTROLS}.csv", "text,time\nx,never")
    table = write("a.csv", f'text,actor,id,"c{CONTROLS}d"\n' + ",".join([f'"fan {CONTROLS}x"'] * 4))
    shown = recallplan.error("import", bad) + recallplan("import", table, *options) + recallplan.log

    for command in (
        "search fan",
        "search fan --explain",
        "search fan --json",
        "plan fan",
        "stats",
        "export",
    ):
        shown += recallplan(*command.split(), *options)

    assert "bad[2J .csv, line 2" in shown
    assert "fan [2J x" in shown
    assert not set(shown) & set("\x1b\x07\x9b\u202e\r")


def test_a_bug_is_one_line_unless_the_traceback_is_wanted(recallplan, monkeypatch):
    recallplan("add", "hello", "--embedder", "none")
    monkeypatch.setattr(Memory, "search", lambda *_, **__: 1 / 0)
    monkeypatch.setattr("sys.argv", ["recallplan", "search", "x"])

    with pytest.raises(SystemExit, match=r"^error: unexpected ZeroDivisionError"):
        cli.main()
    monkeypatch.setenv("RECALLPLAN_DEBUG", "1")
    with pytest.raises(ZeroDivisionError):
        cli.main()
