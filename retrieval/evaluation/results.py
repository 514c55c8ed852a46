"""The result of an evaluation: its trials, and the figures that follow from them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, Literal, Self

import numpy as np

from executors.response import Coverage
from planner.checks import refusal
from planner.errors import InputError
from retrieval.evaluation import inference
from retrieval.evaluation.datasets import EvidenceUnit
from retrieval.evaluation.inference import Difference
from retrieval.evaluation.metrics import check_metric, metric_names
from retrieval.evaluation.trials import OURS, Trial, ablated

Grouping = Literal["split", "corpus", "category", "class", "coverage"]

_GROUP_OF: dict[Grouping, Callable[[Trial], str | None]] = {
    "split": lambda trial: trial.split,
    "corpus": lambda trial: trial.corpus,
    "category": lambda trial: trial.question.category,
    "class": lambda trial: trial.verdict.classification.value,
    "coverage": lambda trial: trial.verdict.coverage.value,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Conditions:
    """The data set, store, model and options with which the figures were measured."""

    dataset: str
    unit: EvidenceUnit
    left_out: Mapping[str, int]
    store: str  # its kind only: an address may hold a password
    embedder: str | None
    settings: str  # a digest
    mode: str
    cutoffs: tuple[int, ...]
    metric: str  # the default for scores and comparisons
    baselines: tuple[str, ...]
    ablations: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Results:
    """A system is "recallplan", a baseline's name, or "without-SIGNAL" after an ablation."""

    conditions: Conditions
    trials: tuple[Trial, ...] = field(repr=False)

    @property
    def metrics(self) -> list[str]:
        return metric_names(self.conditions.cutoffs)

    @property
    def systems(self) -> list[str]:
        """The names of recallplan and the baselines, without the ablations."""
        return [OURS, *self.conditions.baselines]

    @property
    def ablations(self) -> dict[str, str]:
        """For each signal that was switched off, the name of that system."""
        return {str(signal): ablated(signal) for signal in self.conditions.ablations}

    @property
    def rounds(self) -> float:
        """The mean number of rounds in our searches."""
        return fmean(trial.verdict.rounds for trial in self.trials)

    @property
    def notes(self) -> list[str]:
        """What was skipped or went wrong."""
        verdicts = [
            verdict
            for trial in self.trials
            for verdict in (trial.negative, *(each.verdict for each in trial.outcomes.values()))
        ]
        causes = [verdict.degraded for verdict in verdicts if verdict and verdict.degraded]
        degraded = [f"Degraded searches: {len(causes)}; the first: {causes[0]}"] if causes else []
        return [*self.conditions.notes, *degraded]

    def score(self, metric: str | None = None, *, system: str = OURS) -> float:
        """The mean over the questions."""
        return fmean(self._scores(metric, system))

    def latency(self, percentile: float = 50, *, system: str = OURS) -> float:
        """Milliseconds a search, without the time taken to embed the question."""
        name = self._known(system)
        times = [trial.outcomes[name].milliseconds for trial in self.trials]
        return float(np.percentile(times, percentile))

    def compare(self, system: str, *, metric: str | None = None) -> Difference:
        """Our score minus that of `system`, question by question."""
        return inference.paired_difference(self._scores(metric, OURS), self._scores(metric, system))

    def worse_than(self, system: str, *, metric: str | None = None) -> list[Trial]:
        """The trials in which `system` did better than we did, the largest loss first."""
        rows = zip(self._scores(metric, OURS), self._scores(metric, system), strict=True)
        losses = [
            (theirs - ours, trial)
            for (ours, theirs), trial in zip(rows, self.trials, strict=True)
            if inference.is_worse(ours, theirs)
        ]
        return [trial for _, trial in sorted(losses, key=lambda loss: -loss[0])]

    def auroc(self) -> float:
        """How well `confidence` separates questions with and without their evidence stored."""
        pairs = [(t.verdict.confidence, t.negative.confidence) for t in self.trials if t.negative]
        if not pairs:
            raise InputError("there is no AUROC: no question was asked without its evidence")
        return inference.auroc(*zip(*pairs, strict=True))

    def by(self, grouping: Grouping) -> dict[str, Self]:
        """A report for each group. Questions that belong to none are left out."""
        if grouping not in _GROUP_OF:
            raise refusal("the grouping", f"one of {', '.join(_GROUP_OF)}", grouping)
        groups: dict[str, list[Trial]] = {}
        for trial in self.trials:
            if (name := _GROUP_OF[grouping](trial)) is not None:
                groups.setdefault(name, []).append(trial)
        return {name: replace(self, trials=tuple(groups[name])) for name in sorted(groups)}

    def _scores(self, metric: str | None, system: str) -> list[float]:
        metric = check_metric(metric or self.conditions.metric, self.conditions.cutoffs)
        name = self._known(system)
        return [trial.score(metric, name) for trial in self.trials]

    def _known(self, system: str) -> str:
        if system not in (names := self.trials[0].outcomes):
            raise refusal("the system", f"one of {', '.join(names)}", system)
        return system


def rivals(report: Results) -> list[str]:
    """The systems that recallplan is compared with: the baselines, then the ablations."""
    return [*report.conditions.baselines, *report.ablations.values()]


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
