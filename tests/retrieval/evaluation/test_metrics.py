"""The metrics and statistics, against independent implementations."""

from itertools import product
from statistics import fmean

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ir_measures import RR, R, nDCG

from retrieval.evaluation import Question
from retrieval.evaluation.inference import Difference, auroc, paired_difference
from retrieval.evaluation.report import qrels_lines, run_lines
from retrieval.evaluation.trials import OURS, SystemResult, Trial

IDS = st.sampled_from(["a", "b", "c", "z", "a b", "a%20b", "a_b", "a\tb", "a\u00a0b", "é\n"])


@given(
    question=IDS,
    ranking=st.lists(IDS, unique=True, min_size=1),
    relevant=st.dictionaries(IDS, st.integers(1, 4), min_size=1),
    k=st.integers(1, 12),
)
def test_ir_measures_gets_our_figures_from_our_trec_files(question, ranking, relevant, k):
    trial = Trial(
        question=Question(question, "why", relevant),
        corpus="c",
        split=None,
        outcomes={OURS: SystemResult(tuple(ranking), 0)},
    )
    run = list(ir_measures.read_trec_run("".join(run_lines([trial], OURS))))
    qrels = list(ir_measures.read_trec_qrels("".join(qrels_lines([trial]))))
    theirs = ir_measures.calc_aggregate([R @ k, nDCG @ k, RR], qrels, run)

    assert len({line.score for line in run}) == len(ranking)  # a tie would be reordered by id
    assert trial.score(f"recall@{k}") == pytest.approx(theirs[R @ k])
    assert trial.score(f"ndcg@{k}") == pytest.approx(theirs[nDCG @ k])
    assert trial.score("mrr") == pytest.approx(theirs[RR])
    assert trial.score(f"all-evidence@{k}") == (theirs[R @ k] == 1)


@given(*[st.lists(st.sampled_from([0, 0.2, 0.5, 0.7, 1]), min_size=1)] * 2)
def test_auroc_is_the_share_of_pairs_in_order(positives, negatives):
    wins = [(p > n) + (p == n) / 2 for p, n in product(positives, negatives)]
    assert auroc(positives, negatives) == pytest.approx(fmean(wins))


def test_the_interval_is_that_of_resampling_questions():
    random = np.random.default_rng(1)
    ours, theirs = random.integers(0, 5, (2, 200)) / 4
    means = random.choice(ours - theirs, (20_000, 200)).mean(axis=1)
    gap = paired_difference(ours, theirs)
    assert [gap.low, gap.high] == pytest.approx(np.quantile(means, [0.025, 0.975]), abs=0.003)
    assert (gap.better, gap.worse) == ((ours > theirs).sum(), (ours < theirs).sum())


def test_the_interval_is_seeded():
    ours, theirs = np.random.default_rng(2).random((2, 50))
    assert paired_difference(ours, theirs) == paired_difference(ours, theirs)


def test_pairing_finds_a_small_steady_gain_among_widely_spread_scores():
    theirs = np.linspace(0, 0.9, 30)
    assert paired_difference(theirs + 0.01, theirs).low == pytest.approx(0.01)


def test_rounding_is_no_difference():
    assert paired_difference([0.1 + 0.2], [0.3]) == Difference(0, 0, 0, 0, 0)
