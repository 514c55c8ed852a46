"""Writes the signals' names and weights into planner/weights.py."""

import re
from collections.abc import Mapping
from pathlib import Path

from executors.stages.signals import FEATURES, SIGNALS
from planner import weights

PATH = Path(weights.__file__)

_WEIGHTS_HEADING = '''class Weights(NamedTuple):
    """What a feature adds to a candidate's log-odds. Most features run from 0 to 1."""

'''


def default_weights() -> dict[str, float]:
    """A weight for every feature: the one that it declares, or else today's, or else 0."""
    today = weights.Weights()._asdict()
    return {f.name: today.get(f.name, 0.0) if f.weight is None else f.weight for f in FEATURES}


def rewritten(source: str, values: Mapping[str, float]) -> str:
    """`values` has a number for every feature, and may have some for `Calibration` too."""
    for switch in dict.fromkeys(signal.switch for signal in SIGNALS if signal.switch):
        if (member := f'    {switch.upper()} = "{switch}"\n') not in source:
            source = source.replace("\n\nclass Weights(", f"{member}\n\nclass Weights(")
    # New features go last, since `Weights` also takes its values by position.
    meanings = dict.fromkeys(weights.Weights._fields, "") | {f.name: f.meaning for f in FEATURES}
    lines = (f"    {name}: float = {values[name]}  # {m}\n" for name, m in meanings.items() if m)
    start, end = source.index("class Weights("), source.index("\n\nclass Calibration(")
    calibration = source[end:]
    for name in values.keys() & set(weights.Calibration._fields):
        calibration = re.sub(rf"( {name}: float = )\S+", rf"\g<1>{values[name]}", calibration)
    return source[:start] + _WEIGHTS_HEADING + "".join(lines) + calibration
