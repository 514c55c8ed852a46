"""A report as JSON values."""

from collections import Counter
from dataclasses import asdict
from statistics import fmean
from typing import Any

from executors.response import Coverage
from retrieval.evaluation.results import Results
from retrieval.evaluation.trials import Trial


def to_dict(report: Results) -> dict[str, Any]:
    rivals = [*report.conditions.baselines, *report.ablations.values()]
    return {
        "conditions": asdict(report.conditions) | {"notes": report.notes},
        **_in_depth(report),
        "by_split": {name: _in_depth(part) for name, part in report.by("split").items()},
        "worse_than": {
            name: [trial.question.id for trial in report.worse_than(name)] for name in rivals
        },
        "trials": [_trial(trial, report) for trial in report.trials],
    }


def coverage_levels(report: Results) -> dict[str, dict[str, Any]]:
    """How many questions got each level, and the share whose hits held any or all the evidence."""
    parts, depth = report.by("coverage"), report.conditions.cutoffs[-1]
    levels: dict[str, dict[str, Any]] = {}
    for level in Coverage:
        part = parts.get(level)
        levels[level.value] = {
            "questions": len(part.trials) if part else 0,
            "any_evidence": fmean(t.score("mrr") > 0 for t in part.trials) if part else None,
            "all_evidence": part.score(f"all-evidence@{depth}") if part else None,
        }
    return levels


def abstention(report: Results) -> dict[str, Any] | None:
    pairs = [(trial.verdict, trial.negative) for trial in report.trials if trial.negative]
    if not pairs:
        return None
    answerable = Counter(verdict.coverage for verdict, _ in pairs)
    unanswerable = Counter(verdict.coverage for _, verdict in pairs)
    return {
        "questions": len(pairs),
        "auroc": report.auroc(),
        "answerable": {level.value: answerable[level] for level in Coverage},
        "unanswerable": {level.value: unanswerable[level] for level in Coverage},
    }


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
