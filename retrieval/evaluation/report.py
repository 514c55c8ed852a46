"""What `evaluate` returns: the results, and their forms as text, JSON and files."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from planner.errors import InputError
from retrieval.evaluation.results import Results, abstention, coverage_levels, rivals
from retrieval.evaluation.text import render
from retrieval.evaluation.trials import OURS, Trial
from retrieval.extras import lacking

_UNSAFE = re.compile(r"[\s%]")


class Report(Results):
    """Print it, ask it for figures, or narrow it with `by`."""

    def to_dict(self) -> dict[str, Any]:
        """Every figure and every ranking, as JSON values."""
        return {
            "conditions": asdict(self.conditions) | {"notes": self.notes},
            **_in_depth(self),
            "by_split": {name: _in_depth(part) for name, part in self.by("split").items()},
            "worse_than": {
                name: [trial.question.id for trial in self.worse_than(name)]
                for name in rivals(self)
            },
            "trials": [_trial(trial, self) for trial in self.trials],
        }

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write JSON, text, TREC files and a chart. Returns notes on what could not be made."""
        root = Path(folder)
        save_summary(root, self.to_dict(), str(self))
        with writing_to(root):
            (root / "qrels.trec").write_text("".join(qrels_lines(self.trials)), "utf-8")
            for system in (OURS, *rivals(self)):
                run = "".join(run_lines(self.trials, system))
                (root / f"run-{system}.trec").write_text(run, "utf-8")
            if reason := lacking("matplotlib", "eval"):
                return [f"Skipped the chart: {reason}"]
            from retrieval.evaluation.chart import draw

            draw(self).savefig(root / "chart.png")
        return []

    def __str__(self) -> str:
        return render(self)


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


def _in_depth(report: Results) -> dict[str, Any]:
    return {
        **_figures(report),
        "by_category": {name: _figures(part) for name, part in report.by("category").items()},
        "by_class": {name: _figures(part) for name, part in report.by("class").items()},
        "ahead_of": {name: _differences(report, name) for name in report.conditions.baselines},
        "ablation": {
            signal: {"scores": _scores(report, name), "worth": _differences(report, name)}
            for signal, name in report.ablations.items()
        },
        "coverage": coverage_levels(report),
        "abstention": abstention(report),
    }


def _figures(report: Results) -> dict[str, Any]:
    return {
        "questions": len(report.trials),
        "rounds": report.rounds,
        "systems": {name: _scores(report, name) for name in report.systems},
    }


def _scores(report: Results, system: str) -> dict[str, float]:
    scores = {metric: report.score(metric, system=system) for metric in report.metrics}
    return scores | {f"p{each}_ms": report.latency(each, system=system) for each in (50, 95)}


def _differences(report: Results, system: str) -> dict[str, Any]:
    return {metric: asdict(report.compare(system, metric=metric)) for metric in report.metrics}


def _trial(trial: Trial, report: Results) -> dict[str, Any]:
    question, metric = trial.question, report.conditions.metric
    return {
        "id": question.id,
        "corpus": trial.corpus,
        "question": question.text,
        "category": question.category,
        "relevant": dict(question.relevant),
        **asdict(trial.verdict),
        "without_evidence": asdict(trial.negative) if trial.negative else None,
        "scores": {name: trial.score(metric, name) for name in trial.outcomes},
        "rankings": {name: list(trial.outcomes[name].ranking) for name in report.systems},
    }


def run_lines(trials: Iterable[Trial], system: str) -> Iterator[str]:
    """A system's rankings, in the format that trec_eval and ir-measures read."""
    for trial in trials:
        ranking = trial.outcomes[system].ranking
        for rank, id in enumerate(ranking, 1):
            # These tools sort by score and break ties by id, so only this keeps the order given.
            score = len(ranking) + 1 - rank
            yield f"{_token(trial.question.id)} Q0 {_token(id)} {rank} {score} {system}\n"


def qrels_lines(trials: Iterable[Trial]) -> Iterator[str]:
    for trial in trials:
        for id, grade in trial.question.relevant.items():
            yield f"{_token(trial.question.id)} 0 {_token(id)} {grade}\n"


def _token(id: str) -> str:
    """Columns end at white space, so that is percent-encoded."""
    return _UNSAFE.sub(lambda found: quote(found[0]), id)
