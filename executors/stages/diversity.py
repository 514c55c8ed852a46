"""Chooses k hits by maximal marginal relevance."""

from collections.abc import Sequence

import numpy as np

from executors.found import Entry
from executors.stages.matching import Values
from executors.vectors import unit_rows

_CONSIDERED = 3  # times k
_MOST_PICKS = 100  # the cost grows with the square of this; further hits go by score
_HALVING_TERMS = 350  # about the strongest discount that costs no recall on the tuning data


def choose(
    entries: Sequence[Entry], scores: Values, k: int, strength: float, reserved: Sequence[int]
) -> list[int]:
    """Positions in `entries`, which stand best first. The `reserved` ones are always chosen."""
    chosen = list(dict.fromkeys([0, *reserved]))[:k] if entries else []
    if strength and len(entries) > k:
        chosen = _by_marginal_relevance(entries, scores, min(k, _MOST_PICKS), strength, chosen)
    return sorted(list(dict.fromkeys([*chosen, *range(len(entries))]))[:k])


def _by_marginal_relevance(
    entries: Sequence[Entry], scores: Values, k: int, strength: float, chosen: list[int]
) -> list[int]:
    considered = sorted({*range(min(len(entries), _CONSIDERED * k + 20)), *chosen})
    rivals = [entries[at] for at in considered]
    features = _features(rivals)
    gain = (1 - strength) / (scores[0] or 1) * scores[considered] * _freshness(rivals)
    current = gain.copy()
    waiting = [considered.index(at) for at in chosen]
    picked: list[int] = []
    while len(picked) < k:
        pick = waiting.pop(0) if waiting else int(current.argmax())
        picked.append(pick)
        current[pick] = -np.inf
        # Cubed: records on one subject are all somewhat alike, and only near-copies should pay.
        alike = features @ features[pick]
        np.minimum(current, gain - strength * alike * alike * alike, out=current)
    return [considered[pick] for pick in picked]


def _freshness(entries: Sequence[Entry]) -> Values:
    """The more of a thread stands above an entry, the less it adds. Or one would fill the hits."""
    shown: dict[str | None, int] = {}
    above = []
    for entry in entries:
        above.append(shown.get(entry.thread, 0))
        if entry.thread is not None:
            shown[entry.thread] = above[-1] + entry.length
    return np.asarray(1 / (1 + np.array(above) / _HALVING_TERMS))


def _features(entries: Sequence[Entry]) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
    """Unit rows whose products are similarities: of vectors if all have them, or else of words."""
    vectors = [entry.vectors for entry in entries if entry.vectors is not None]
    if len(vectors) == len(entries) and len({each.shape[1] for each in vectors}) == 1:
        return np.concatenate([each if len(each) == 1 else each[:1] for each in vectors])
    hashed = np.zeros((len(entries), 4096), np.float32)
    columns: dict[str, int] = {}
    for row, entry in enumerate(entries):
        terms = entry.line.split() or [entry.text]
        hashed[row, [columns.setdefault(term, len(columns) % 4096) for term in terms]] = 1
    return unit_rows(hashed[:, : len(columns)])
