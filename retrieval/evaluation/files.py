"""Writes a report into a folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from planner.errors import InputError
from retrieval.evaluation.results import Results
from retrieval.evaluation.summary import to_dict
from retrieval.evaluation.text import render
from retrieval.evaluation.trec import qrels_lines, run_lines
from retrieval.extras import lacking


def save(report: Results, folder: Path) -> list[str]:
    texts = {"qrels.trec": "".join(qrels_lines(report.trials))}
    for system in (*report.systems, *report.ablations.values()):
        texts[f"run-{system}.trec"] = "".join(run_lines(report.trials, system))
    save_summary(folder, to_dict(report), render(report))
    with writing_to(folder):
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")
        if reason := lacking("matplotlib", "eval"):
            return [f"Skipped the chart: {reason}"]
        from retrieval.evaluation.chart import draw

        draw(report).savefig(folder / "chart.png")
    return []


def save_summary(folder: Path, values: object, text: str) -> None:
    with writing_to(folder):
        (folder / "report.json").write_text(json.dumps(values, indent=2) + "\n", "utf-8")
        (folder / "report.txt").write_text(text + "\n", "utf-8")


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make the folder, and turn a failure to write there into an error that names it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror or error}") from error
