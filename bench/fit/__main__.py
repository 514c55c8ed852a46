import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.fit import source
from bench.fit.regression import fit_logistic, fit_ranking
from bench.fit.report import report
from bench.fit.samples import Sample, judgements, rankings
from bench.fit.shapes import TuningSet, tuning_sets
from executors.stages.signals import FEATURES
from planner.settings import Settings
from planner.weights import Calibration, Weights
from retrieval.embedding.models import DEFAULT_MODEL, Model
from retrieval.evaluation.cached_model import CachedModel, default_cache_folder

_FITTED = [feature.name for feature in FEATURES if feature.weight is None]
# Left free, it turns negative beside `stands_out`, so that many good matches lower confidence.
_LEAST = {"cosine": 0.9}


def fit_weights(samples: Sequence[Sample]) -> Settings:
    values = fit_ranking(samples).round(2).tolist()
    return Settings(weights=Weights(**dict(zip(_FITTED, values, strict=True))))


def fit_calibration(
    sets: Sequence[TuningSet], model: CachedModel, settings: Settings
) -> Calibration:
    judged = [
        ({"bias": 1.0, **found}, truth)
        for each in sets
        if each.calibrates
        for found, truth in judgements(each, model, settings)
        if found
    ]
    features = np.array([list(found.values()) for found, _ in judged])
    names, truths = list(judged[0][0]), np.array([truth for _, truth in judged], float)
    values = fit_logistic(features, truths, list(map(_LEAST.get, names))).round(2)
    return Calibration(**dict(zip(names, values.tolist(), strict=True)))


def fit(folder: Path, passes: int, *, with_report: bool) -> Settings:
    """Weights decide which hits the second round follows, so each pass starts from the last."""
    default_model = Model.of(DEFAULT_MODEL)
    assert default_model
    model = CachedModel(default_model, default_cache_folder())
    sets, settings = tuning_sets(folder, model), Settings()
    for number in range(1, passes + 1):
        print(f"ranking, pass {number} of {passes}", file=sys.stderr)
        samples = [sample for each in sets for sample in rankings(each, model, settings, _FITTED)]
        settings = fit_weights(samples)
    print("confidence", file=sys.stderr)
    settings = replace(settings, calibration=fit_calibration(sets, model, settings))
    for line in report(sets, samples, settings, fit_weights) if with_report else ():
        print(line, flush=True)
    return settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fit", description="Fit the weights.")
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        help="holds locomo/, assistant/, qmsum/, 2wiki/ and hotpotqa/. Without it nothing is "
        "fitted, and --write only declares the new signals and features",
    )
    parser.add_argument("--passes", type=int, choices=range(1, 6), default=2)
    parser.add_argument("--write", action="store_true", help="put them in planner/weights.py")
    parser.add_argument(
        "--report",
        action="store_true",
        help="score each set, also with its shape left out of the fitting",
    )
    arguments = parser.parse_args()
    values = source.default_weights()
    if arguments.data:
        if undeclared := values.keys() - set(Weights._fields):
            parser.error(f"first run it with --write and no data, to declare {min(undeclared)}")
        settings = fit(arguments.data, arguments.passes, with_report=arguments.report)
        values |= {name: getattr(settings.weights, name) for name in _FITTED}
        values |= settings.calibration._asdict()
    for name, value in values.items():
        print(f"{name} = {value}")
    if arguments.write:
        source.PATH.write_text(source.rewritten(source.PATH.read_text(), values))


if __name__ == "__main__":
    main()
