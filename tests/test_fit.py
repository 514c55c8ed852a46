import numpy as np

from bench.fit.regression import fit_logistic, fit_ranking
from bench.fit.samples import Sample


def sample(random, fixed):
    """The first feature marks the evidence, with noise, and the second is noise alone."""
    relevant = np.arange(20) == 0
    features = random.normal(size=(20, 2)).astype(np.float32)
    features[:, 0] += relevant
    return Sample(None, "corpus", features, fixed * features[:, 0], relevant, 1.0)


def test_the_fit_finds_the_telling_feature_and_allows_for_weights_set_by_rule():
    free, helped = (
        fit_ranking([sample(np.random.default_rng(n), fixed) for n in range(500)])
        for fixed in (0.0, 0.5)
    )

    assert free[0] > 0.7 > 0.2 > abs(free[1])
    assert np.isclose(helped[0], free[0] - 0.5, atol=0.02)


def test_a_calibration_weight_keeps_to_its_bound():
    features, outcomes = np.array([[1.0], [-1.0]]), np.array([0.0, 1.0])

    assert fit_logistic(features, outcomes, [None])[0] < 0
    assert fit_logistic(features, outcomes, [0.9])[0] == 0.9
