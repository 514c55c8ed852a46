"""Scores each tuning set through the harness, with weights that were fitted with and without it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from bench.fit.samples import Sample
from bench.fit.shapes import TuningSet
from executors.response import Coverage
from executors.stages.coverage import JUDGED
from planner.settings import Settings
from retrieval.evaluation import Report, evaluate

Refit = Callable[[Sequence[Sample]], Settings]

_FOLDS = 3
_BASELINES = ("bm25", "hybrid")


def report(
    sets: Sequence[TuningSet], samples: Sequence[Sample], settings: Settings, refit: Refit
) -> Iterator[str]:
    """The lines of Markdown tables. `refit` gives the settings that some of the samples lead to."""
    fits = ("fitted", "cross-validated", "shape left out")
    yield from _heading("set", "metric", *fits, "BM25", "hybrid", "false `none`")
    without = {
        shape: refit([each for each in samples if each.source.shape != shape])
        for shape in dict.fromkeys(source.shape for source in sets)
    }
    categories = []
    for source in sets:
        fitted = evaluate(source.dataset, settings=settings, metric=source.metric)
        left_out = evaluate(
            source.dataset, settings=without[source.shape], metric=source.metric, baselines=False
        )
        folded = _cross_validated(source, samples, refit)
        scores = [fitted.score(), folded.score() if folded else None, left_out.score()]
        scores += (fitted.score(system=name) for name in _BASELINES)
        yield _line(source.name, source.metric, *scores, f"{false_none(fitted):.1%}")
        for name, part in folded.by("category").items() if folded else ():
            baselines = (part.score(system=each) for each in _BASELINES)
            categories.append(
                _line(source.name, name, str(len(part.trials)), part.score(), *baselines)
            )
    yield ""
    yield from _heading("set", "category", "questions", "cross-validated", "BM25", "hybrid")
    yield from categories


def false_none(results: Report) -> float:
    """Of the questions with evidence among the hits that coverage judges, the share called none."""
    found = [each for each in results.trials if each.score("mrr") >= 1 / JUDGED]
    return fmean(each.verdict.coverage is Coverage.NONE for each in found)


def _cross_validated(source: TuningSet, samples: Sequence[Sample], refit: Refit) -> Report | None:
    """Each tenant is searched with weights fitted without it. None for a set of one tenant."""
    names = [corpus.name for corpus in source.dataset.corpora]
    if len(names) < _FOLDS:
        return None
    folds = []
    for held in (names[fold::_FOLDS] for fold in range(_FOLDS)):
        rest = [each for each in samples if each.source is not source or each.corpus not in held]
        folds.append(
            evaluate(source.dataset.select(only=held), settings=refit(rest), metric=source.metric)
        )
    return replace(folds[0], trials=tuple(trial for fold in folds for trial in fold.trials))


def _heading(*names: str) -> tuple[str, str]:
    return _line(*names), _line(*["---"] * len(names))


def _line(*cells: str | float | None) -> str:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else cell or "" for cell in cells)
    return f"| {' | '.join(shown)} |"
