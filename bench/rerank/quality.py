"""Asks the same questions with and without the reranker."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from bench.rerank.samples import filled, search
from bench.rerank.scores import Variant
from executors.response import Coverage, Response
from retrieval.evaluation import Dataset, Question
from retrieval.evaluation.inference import auroc, paired_difference
from retrieval.evaluation.metrics import measure
from retrieval.evaluation.negatives import abstention_questions, without_evidence

_METRICS = ("recall@10", "recall@5", "mrr")
_LEVELS = (Coverage.DIRECT, Coverage.NONE)
_RESAMPLES = 2000


@dataclass
class Answers:
    """One system's responses, by question."""

    asked: dict[Question, Response] = field(default_factory=dict)
    unanswerable: dict[Question, Response] = field(default_factory=dict)

    def scores(self, metric: str) -> list[float]:
        return [
            measure(metric, [hit.id for hit in response.hits], question.relevant)
            for question, response in self.asked.items()
        ]

    def confidences(self) -> list[list[float]]:
        """With the evidence, and without it."""
        sides = (self.asked, self.unanswerable)
        return [[side[question].confidence for question in self.unanswerable] for side in sides]


def compare(dataset: Dataset, variants: Sequence[Variant], *, abstention: bool) -> str:
    base = _answers(dataset, None, abstention)
    lines = [f"{dataset.name}: {len(base.asked)} questions, {len(base.unanswerable)} asked again"]
    lines += ["  no reranker", *_figures(base, None)]
    for variant in variants:
        lines += [f"  {variant}", *_figures(_answers(dataset, variant, abstention), base)]
    return "\n".join(lines)


def _answers(dataset: Dataset, reranker: Variant | None, abstention: bool) -> Answers:
    answers = Answers()
    for corpus in dataset.corpora:
        again = abstention_questions(dataset, corpus) if abstention else []
        with (
            filled(corpus, reranker) as memory,
            closing(without_evidence(memory, corpus, again)) as unanswerable,
        ):
            answers.asked |= {each: search(memory, each) for each in corpus.questions}
            answers.unanswerable |= {each: search(memory, each) for each in unanswerable}
    return answers


def _figures(answers: Answers, base: Answers | None) -> list[str]:
    lines = []
    for metric in _METRICS:
        line = f"    {metric:10} {np.mean(answers.scores(metric)):.3f}"
        if base:
            gain = paired_difference(answers.scores(metric), base.scores(metric))
            line += _gain(gain.mean, gain.low, gain.high)
        lines.append(line)
    if answers.unanswerable:
        line = f"    {'auroc':10} {auroc(*answers.confidences()):.3f}"
        lines.append(line + (_gain(*_auroc_gain(answers, base)) if base else ""))
        for name, side in (("answerable", answers.asked), ("unanswerable", answers.unanswerable)):
            levels = [side[question].coverage for question in answers.unanswerable]
            shares = (f"{x} {levels.count(x) / len(levels):.0%}" for x in _LEVELS)
            lines.append(f"    {name}: {', '.join(shares)}")
    return lines


def _auroc_gain(answers: Answers, base: Answers) -> tuple[float, float, float]:
    """With its 95% interval, by a bootstrap that keeps a question's four confidences together."""
    table = np.transpose([*answers.confidences(), *base.confidences()])

    def gain(rows: list[int]) -> float:
        columns = table[rows].T.tolist()
        return auroc(*columns[:2]) - auroc(*columns[2:])

    draws = np.random.default_rng(0).integers(len(table), size=(_RESAMPLES, len(table)))
    low, high = np.quantile([gain(rows) for rows in draws.tolist()], [0.025, 0.975])
    return gain(list(range(len(table)))), float(low), float(high)


def _gain(mean: float, low: float, high: float) -> str:
    return f"  {mean:+.3f} ({low:+.3f} to {high:+.3f})"
