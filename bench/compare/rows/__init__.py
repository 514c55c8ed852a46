"""A module for each row of the comparison, with a function `measure`."""

from importlib import import_module

from bench.compare.resident import peak_mb
from bench.compare.results import Result
from bench.compare.workbench import Workbench

ROWS = {
    "locomo": "locomo",
    "100k": "large",
    "1m": "million",
    "text": "text_pass",
    "add": "add_then_search",
    "open": "cold_open",
    "mongodb": "mongodb",
    "plan": "planning",
    "cache": "cache_hit",
    "whole": "whole_search",
    "cliffs": "cliffs",
    "import": "bulk_import",
    "tenants": "tenants",
    "viewers": "viewers",
    "tables": "tables",
    "service": "service",
    "concurrency": "concurrency",
}


def measure(row: str, bench: Workbench) -> Result:
    """A row is imported only to be run, so it needs none of the other rows' peers."""
    result: Result = import_module(f"{__name__}.{ROWS[row]}").measure(bench)
    result.notes.append(f"The measuring process, data and all, peaked at {peak_mb():,.0f} MB.")
    return result
