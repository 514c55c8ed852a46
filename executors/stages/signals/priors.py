"""What makes a record likely to hold a fact, whatever the question."""

import numpy as np

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal, no_features
from planner.text.analysis import Trait, only_asks

_LONG_TURN = 40  # terms
_TRAITS = {
    "ends_asking": Trait.ENDS_ASKING,
    "tells_deed": Trait.TELLS_DEED,
    "tells_time": Trait.TELLS_TIME,
    "tells_name": Trait.TELLS_NAME,
}


def measure(candidates: Candidates) -> Features:
    turns = candidates.turns
    if candidates.reading.asks_discussion or not (turn_count := np.count_nonzero(turns)):
        return _lone_questions(candidates)
    traits = np.array([*_TRAITS.values(), candidates.reading.expects or 0])
    values = np.empty((len(traits) + 1, len(candidates)))
    values[0] = np.log1p(np.minimum(candidates.lengths, _LONG_TURN))
    values[1:] = candidates.traits & traits[:, np.newaxis] > 0
    values *= candidates.brevity  # a long turn has most traits, by its length alone
    features: Features = {}
    if turn_count < len(candidates):  # centred, so that turns as a whole gain nothing over notes
        values = (values - (values @ turns / turn_count)[:, np.newaxis]) * turns
        features = _lone_questions(candidates)
    return features | dict(zip(("length", *_TRAITS, "answer_type"), values, strict=True))


def _lone_questions(candidates: Candidates) -> Features:
    """A stored question is closer to the same question than its answer is. In a thread, that leads
    to the answer; alone, it leads nowhere.
    """
    asking = candidates.has(Trait.ENDS_ASKING) & ~candidates.turns
    for at in asking.nonzero()[0].tolist():
        asking[at] = only_asks(candidates.record(at).text)
    return {"only_asks": asking}


SIGNAL = RankingSignal(
    "priors",
    measure,
    [
        Feature("length", "the log of a turn's length; like its traits, against the mean turn"),
        Feature("ends_asking", "the turn ends with a question"),
        Feature("tells_deed", 'it tells of a deed, as in "I went"'),
        Feature("tells_time", "it has a word of time"),
        Feature("tells_name", "it has a name"),
        Feature("answer_type", 'a time for "when", a name for "who", a number for "how many"'),
        Feature("only_asks", "it is only a question, outside any conversation", weight=-2.0),
    ],
    estimate=no_features,
)
