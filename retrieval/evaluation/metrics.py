"""How good one ranking is. Recall, nDCG and reciprocal rank follow trec_eval."""

import math
from collections.abc import Iterable, Mapping, Sequence

from planner.checks import refusal

Grades = Mapping[str, int]


def recall(ranking: Sequence[str], relevant: Grades, k: int) -> float:
    return len(relevant.keys() & ranking[:k]) / len(relevant)


def all_evidence(ranking: Sequence[str], relevant: Grades, k: int) -> float:
    return float(relevant.keys() <= set(ranking[:k]))


def ndcg(ranking: Sequence[str], relevant: Grades, k: int) -> float:
    ideal = sorted(relevant.values(), reverse=True)
    return _discounted(relevant.get(id, 0) for id in ranking[:k]) / _discounted(ideal[:k])


def reciprocal_rank(ranking: Sequence[str], relevant: Grades) -> float:
    return next((1 / rank for rank, id in enumerate(ranking, 1) if id in relevant), 0.0)


_AT_CUTOFF = {"recall": recall, "all-evidence": all_evidence, "ndcg": ndcg}


def metric_names(cutoffs: Sequence[int]) -> list[str]:
    return [*(f"{name}@{k}" for name in _AT_CUTOFF for k in cutoffs), "mrr"]


def check_metric(metric: str, cutoffs: Sequence[int]) -> str:
    names = metric_names(cutoffs)
    if str(metric).lower() not in names:
        raise refusal("the metric", f"one of {', '.join(names)}", metric)
    return metric.lower()


def measure(metric: str, ranking: Sequence[str], relevant: Grades) -> float:
    """Score a ranking without repeats by one of `metric_names`."""
    if metric == "mrr":
        return reciprocal_rank(ranking, relevant)
    name, _, k = metric.partition("@")
    return _AT_CUTOFF[name](ranking, relevant, int(k))


def _discounted(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
