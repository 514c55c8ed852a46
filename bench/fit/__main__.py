import argparse
import re
import sys
from pathlib import Path

import numpy as np

from bench.fit.regression import fit_logistic, fit_ranking
from bench.fit.samples import TuningData
from planner import weights as weights_module
from planner.settings import Settings
from planner.weights import Weights

# The tuning data has few questions, or none, that would show what these are worth.
_SET_BY_RULE = (
    "identifier",
    "actor_in_group",
    "only_asks",
    "counted",
    "thread",
    "preferred",
    "asked_kind",
    "routed_kind",
)


def fit(data: TuningData, passes: int) -> dict[str, float]:
    """Weights decide which hits the second round follows, so each pass starts from the last."""
    names = [name for name in Weights._fields if name not in _SET_BY_RULE]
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


def write_defaults(values: dict[str, float]) -> None:
    path = Path(weights_module.__file__)
    source = path.read_text()
    for name, value in values.items():
        source = re.sub(rf"(?m)^(    {name}: float = )\S+", rf"\g<1>{value}", source)
    path.write_text(source)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fit", description="Fit the weights.")
    parser.add_argument("data", type=Path, help="holds locomo/locomo10.json, 2wiki/ and hotpotqa/")
    parser.add_argument("--passes", type=int, choices=range(1, 6), default=2)
    parser.add_argument("--write", action="store_true", help="put them in planner/weights.py")
    arguments = parser.parse_args()
    values = fit(TuningData(arguments.data), arguments.passes)
    for name, value in values.items():
        print(f"{name} = {value}")
    if arguments.write:
        write_defaults(values)


if __name__ == "__main__":
    main()
