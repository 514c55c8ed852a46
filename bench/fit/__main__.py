import argparse
import sys
from pathlib import Path

import numpy as np

from bench.fit import source
from bench.fit.regression import fit_logistic, fit_ranking
from bench.fit.samples import TuningData
from executors.stages.signals import FEATURES
from planner.settings import Settings
from planner.weights import Weights


def fit(data: TuningData, passes: int) -> dict[str, float]:
    """Weights decide which hits the second round follows, so each pass starts from the last."""
    names = [feature.name for feature in FEATURES if feature.weight is None]
    settings = Settings()
    for number in range(1, passes + 1):
        print(f"ranking, pass {number} of {passes}", file=sys.stderr)
        values = fit_ranking(data.rankings(settings, names)).round(2).tolist()
        fitted = dict(zip(names, values, strict=True))
        settings = Settings(weights=Weights(**fitted))
    print("confidence", file=sys.stderr)
    judged = [
        ({"bias": 1.0, **found}, truth) for found, truth in data.judgements(settings) if found
    ]
    features = np.array([list(found.values()) for found, _ in judged])
    values = fit_logistic(features, np.array([truth for _, truth in judged], float)).round(2)
    return fitted | dict(zip(judged[0][0], values.tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fit", description="Fit the weights.")
    parser.add_argument(
        "data",
        type=Path,
        nargs="?",
        help="holds locomo/locomo10.json, 2wiki/ and hotpotqa/. Without it nothing is fitted, and "
        "--write only declares the new signals and features",
    )
    parser.add_argument("--passes", type=int, choices=range(1, 6), default=2)
    parser.add_argument("--write", action="store_true", help="put them in planner/weights.py")
    arguments = parser.parse_args()
    values = source.default_weights()
    if arguments.data:
        if undeclared := values.keys() - set(Weights._fields):
            parser.error(f"first run it with --write and no data, to declare {min(undeclared)}")
        values |= fit(TuningData(arguments.data), arguments.passes)
    for name, value in values.items():
        print(f"{name} = {value}")
    if arguments.write:
        source.PATH.write_text(source.rewritten(source.PATH.read_text(), values))


if __name__ == "__main__":
    main()
