"""Results as Markdown and as JSON, with the machine and the versions behind them."""

import json
import os
import platform
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from bench.compare.results import Result, Timing

_PACKAGES = frozenset(
    """bm25s chromadb faiss-cpu lancedb langchain-classic langchain-community langchain-core numpy
    onnxruntime pymongo rank-bm25 recallplan""".split()
)


@dataclass(frozen=True)
class Report:
    conditions: Mapping[str, Any]
    results: Mapping[str, Result]

    def markdown(self) -> str:
        rows = self.results.items()
        targets = [
            (
                row,
                each.measure,
                _figure(each.value),
                f"{each.relation} {each.bound:,g}",
                "met" if each.met else "**missed**",
            )
            for row, result in rows
            for each in result.targets
        ]
        ratios = [
            (row, measure, _figure(value), "", "")
            for row, result in rows
            for measure, value in result.ratios.items()
        ]
        timings = [(row, *_cells(each)) for row, result in rows for each in result.timings]
        sections = (
            _table(("row", "measure", "value", "target", "verdict"), [*targets, *ratios]),
            _table(("row", "subject", "samples", "p50 ms", "p95 ms", "peak MB", "also"), timings),
            "\n".join(f"- {row}: {note}" for row, result in rows for note in result.notes),
            "\n".join(f"- {name}: {value}" for name, value in self.conditions.items()),
        )
        return "\n\n".join(sections)

    def json(self) -> str:
        rows = {
            row: asdict(result)
            | {"targets": [asdict(each) | {"met": each.met} for each in result.targets]}
            for row, result in self.results.items()
        }
        return json.dumps({"conditions": self.conditions, "rows": rows}, indent=2)


def machine() -> dict[str, str]:
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    processor = cpu.strip(": \t") or platform.machine()
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    installed = {each.name.lower().replace("_", "-"): each.version for each in distributions()}
    return {
        "hardware": f"{processor}, {cores} cores, {memory:.0f} GB",
        "system": platform.platform(),
        "load average at the start": f"{os.getloadavg()[0]:.2f}",
        "python": f"{platform.python_version()}, with SQLite {sqlite3.sqlite_version}",
        "packages": ", ".join(f"{n} {installed[n]}" for n in sorted(_PACKAGES & installed.keys())),
    }


def _cells(timing: Timing) -> tuple[str, ...]:
    return (
        timing.subject,
        f"{timing.samples:,}",
        _figure(timing.p50_ms),
        _figure(timing.p95_ms),
        "" if timing.peak_mb is None else f"{timing.peak_mb:,.0f}",
        "; ".join(f"{name} {_figure(value)}" for name, value in timing.figures.items()),
    )


def _figure(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if value >= 99.95 or isinstance(value, int) else f"{value:#.3g}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
