"""The `recallplan` command."""

import io
import sys

import typer

from executors.explain import printable
from planner.errors import RecallplanError
from retrieval.cli import demo, records, reembedding, searching, serving
from retrieval.cli.evaluate import evaluate

app = typer.Typer(
    help="Search an agent's long-term memory. Start with: recallplan demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("demo")(demo.demo)
app.command("add")(records.add)
app.command("import")(records.import_records)
app.command("search")(searching.search)
app.command("plan")(searching.plan)
app.command("delete")(records.delete)
app.command("stats")(records.stats)
app.command("reembed")(reembedding.reembed)
app.command("eval")(evaluate)
app.command("mcp")(serving.mcp)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # stored text may be beyond the terminal's charset
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="recallplan")
    except RecallplanError as error:
        sys.exit(f"error: {printable(str(error))}")
