"""Ranks the candidates: weighs the signals, applies the rules about time, and judges the best."""

from dataclasses import dataclass

import numpy as np

from executors.arrays import Floats, Integers
from executors.candidates import Candidates
from executors.stages.constraints import Admission
from executors.stages.coverage import Evidence, assess
from executors.stages.recency import Recency, apply_recency
from executors.stages.scoring import score
from executors.stages.signals.base import Features

SCORE_SPREAD = 0.2  # how fast scores fall away from the best, for each unit of log-odds


@dataclass(slots=True)
class Ranking:
    admission: Admission
    features: Features
    weighted: Floats  # the log-odds from the features alone
    recency: Recency  # and after the rules about time
    order: Integers  # places of candidates, best first
    evidence: Evidence
    reranked_scores: Floats | None = None

    @property
    def candidates(self) -> Candidates:
        return self.admission.candidates

    def scores(self) -> Floats:
        """From 0 to 1. The best gets the response's confidence, so a poor best scores low."""
        if self.reranked_scores is not None:
            return self.reranked_scores
        return scores_from(self.recency.logits, self.evidence.confidence)


def rank(admission: Admission, *, draft: bool = False) -> Ranking:
    """A `draft` leaves out the costly signals. It only has to guide the next round."""
    candidates = admission.candidates
    features, weighted = score(candidates, draft=draft)
    recency = apply_recency(candidates, weighted, admission.current)
    # Ties go to the later record, then to the one found first. Ids play no part.
    order = np.lexsort((-candidates.times, -_settled(recency.logits)))
    evidence = assess(candidates, features, order, relaxed=bool(admission.relaxations))
    return Ranking(admission, features, weighted, recency, order, evidence)


def scores_from(logits: Floats, best_score: float) -> Floats:
    logits = _settled(logits)
    return np.asarray(best_score * np.exp(SCORE_SPREAD * (logits - logits.max(initial=-np.inf))))


def _settled(logits: Floats) -> Floats:
    """Without the last digits, which depend on the order of a sum."""
    return logits.round(5)
