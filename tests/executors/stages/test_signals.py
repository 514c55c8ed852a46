"""A signal is declared in one file, and all else follows from that."""

import numpy as np

from bench.fit import source
from executors import Candidate, execute
from executors.stages import hits, scoring, signals
from executors.stages.signals.base import Feature, RankingSignal
from planner import Request, Settings, plan
from planner.weights import Weights
from tests.executors.callbacks import ids, over

SHOUTED = Feature("shouted", "it is in capitals", "in capitals", weight=5.0)


def measure_shouting(candidates):
    texts = (candidates.record(at).text for at in range(len(candidates)))
    return {"shouted": np.array([text.isupper() for text in texts])}


def test_the_weights_file_agrees_with_the_signals():
    text = source.PATH.read_text()

    assert source.rewritten(text, source.default_weights()) == text, (
        "run: python -m bench.fit --write"
    )
    assert sorted(feature.name for feature in signals.FEATURES) == sorted(Weights._fields)


def test_a_new_signal_gets_a_switch_a_weight_and_a_reason(monkeypatch):
    added = (*signals.SIGNALS, RankingSignal("shouting", measure_shouting, [SHOUTED]))
    monkeypatch.setattr(source, "SIGNALS", added)
    monkeypatch.setattr(source, "FEATURES", (*signals.FEATURES, SHOUTED))
    written = {}
    exec(source.rewritten(source.PATH.read_text(), source.default_weights()), written)
    monkeypatch.setattr(scoring, "SIGNALS", added)
    monkeypatch.setattr(scoring, "_measures", scoring._measures.__wrapped__)
    monkeypatch.setattr(hits, "_EXPLAINED", [SHOUTED])
    notes = [Candidate(id="calm", text="boiler leak"), Candidate(id="loud", text="BOILER LEAK NOW")]
    settings = Settings(weights=written["Weights"]())

    response = execute(plan(Request("boiler leak"), settings=settings), over(notes))

    assert ids(response) == ["loud", "calm"]
    assert response.hits[0].why == ("in capitals",)
    assert written["Signal"].SHOUTING == "shouting"
