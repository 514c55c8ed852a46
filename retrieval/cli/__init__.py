"""The `recallplan` command."""

import io
import os
import sys
from contextlib import redirect_stdout

import typer

from executors.printing import printable
from planner.errors import RecallplanError
from retrieval.cli import (
    browsing,
    editing,
    keys,
    records,
    searching,
    service,
    serving,
    syncing,
    tables,
    transfer,
)
from retrieval.cli.evaluate import evaluate

app = typer.Typer(
    help="Search an agent's long-term memory. Start with: recallplan demo",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("demo")(searching.demo)
app.command("add")(records.add)
app.command("import")(transfer.import_files)
app.command("sync")(syncing.sync)
app.command("export")(transfer.export_tenant)
app.command("search")(searching.search)
app.command("context")(searching.context)
app.command("plan")(searching.plan)
app.command("list")(browsing.list_page)
app.command("show")(browsing.show_record)
app.command("edit")(editing.edit)
app.command("history")(browsing.history)
app.add_typer(tables.app, name="tables")
app.command("delete")(records.delete)
app.command("purge")(records.purge)
app.command("stats")(records.stats)
app.command("reembed")(records.reembed)
app.command("upgrade")(records.upgrade)
app.command("eval")(evaluate)
app.command("mcp")(serving.mcp)
app.command("serve")(service.serve)
app.add_typer(keys.app, name="keys")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # stored text may be beyond the terminal's charset
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(sys.argv[1:])
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        advice = f" (see {context.command_path} --help)" if context else ""
        print(_line(error.format_message().rstrip(".") + advice), file=sys.stderr)
        status = error.exit_code
    except Exception as error:
        if os.environ.get("RECALLPLAN_DEBUG"):
            raise
        _abandon_output()
        status = _line(_cause(error))
    sys.exit(status or 0)


def _run(arguments: list[str]) -> int | str | None:
    if not arguments:  # show the help, but exit as for a usage error
        with redirect_stdout(sys.stderr):
            _run(["--help"])
        return 2
    # Typer itself turns Ctrl-C and a closed pipe into a quiet exit.
    status: int | None = app(arguments, prog_name="recallplan", standalone_mode=False)
    return status


def _cause(error: Exception) -> str:
    if isinstance(error, RecallplanError | OSError):
        return str(error)
    return f"unexpected {type(error).__name__}: {error} (RECALLPLAN_DEBUG=1 shows where)"


def _line(cause: str) -> str:
    return f"error: {printable(cause)}"


def _abandon_output() -> None:
    """Discard output that cannot be written, or Python's flush at exit prints a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
