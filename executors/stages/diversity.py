"""Chooses k hits by maximal marginal relevance."""

from collections.abc import Sequence

import numpy as np

from executors.arrays import Floats, Integers
from executors.candidates import Candidates
from executors.cosines import rescaled
from executors.stages.repeats import eligible_ranks
from executors.vectors import Vectors, unit_rows

_CONSIDERED = 3  # times k
_MOST_PICKS = 100  # the cost grows with the square of this; further hits go by score
_HALVING_TERMS = 350  # about the strongest discount that costs no recall on the tuning data
_WORD_DIMENSIONS = 4096
_TERMS_READ = 2000  # characters; as with embeddings, a long record is judged by its opening


def choose(
    candidates: Candidates, order: Integers, scores: Floats, reserved: Sequence[int]
) -> list[int]:
    """The ranks in `order` that become hits. The best and the `reserved` ones always do."""
    k, strength = candidates.plan.request.k, candidates.plan.diversity
    if len(order) <= k:
        return list(range(len(order)))
    chosen = list(dict.fromkeys([0, *reserved]))[:k]
    eligible = eligible_ranks(candidates, order)
    if strength:
        picks = min(k, _MOST_PICKS)
        ranks = sorted({*eligible[: _CONSIDERED * picks + 20], *chosen})
        first = list(map(ranks.index, chosen))
        picked = _by_marginal_relevance(candidates, order[ranks], scores, first, picks)
        chosen = [ranks[pick] for pick in picked]
    return sorted(list(dict.fromkeys([*chosen, *eligible[:k]]))[:k])


def _by_marginal_relevance(
    candidates: Candidates, rivals: Integers, scores: Floats, first: list[int], count: int
) -> list[int]:
    """Indices into `rivals`, beginning with `first`."""
    strength, scores = candidates.plan.diversity, scores[rivals]
    gain = (1 - strength) / (scores[0] or 1) * scores * _thread_discounts(candidates, rivals)
    vectors = candidates.table.vectors.firsts(candidates.rows[rivals])
    if vectors is None or (candidates.unread and np.isin(rivals, candidates.unread).any()):
        vectors = _word_vectors(candidates, rivals)
    # Cubed: records on one subject are all somewhat alike, and only near-copies should pay.
    alike = rescaled(vectors @ vectors.T, candidates.unrelated)
    gain_beside = gain - strength * np.maximum(alike * alike * alike, 0)  # a line for each pick
    gain_beside.flat[:: len(rivals) + 1] = -np.inf  # the diagonal: none is picked twice
    picked, gain = first[:count], np.minimum.reduce(gain_beside[first[:count]])
    for _ in range(count - len(picked)):
        picked.append(pick := int(gain.argmax()))
        gain = np.minimum(gain, gain_beside[pick])
    return picked


def _thread_discounts(candidates: Candidates, rivals: Integers) -> Floats:
    """The more of its thread ranks above a candidate, the less it adds. Otherwise one long
    conversation would fill the hits.
    """
    threads, ranks = candidates.threads[rivals], np.arange(len(rivals))
    is_above = (threads[:, np.newaxis] == threads) & (ranks[:, np.newaxis] > ranks)
    lengths = candidates.lengths[rivals] * candidates.brevity
    terms_above = is_above.dot(np.where(threads, lengths, 0.0))
    return np.asarray(_HALVING_TERMS / (_HALVING_TERMS + terms_above))


def _word_vectors(candidates: Candidates, rivals: Integers) -> Vectors:
    """Stand-ins for embeddings, from the words that each candidate holds."""
    vectors = np.zeros((len(rivals), _WORD_DIMENSIONS), np.float32)
    columns: dict[str, int] = {}
    for line, at in enumerate(rivals.tolist()):
        record = candidates.record(at)
        terms = record.terms[:_TERMS_READ].split() or [record.text]
        vectors[line, [columns.setdefault(t, len(columns) % _WORD_DIMENSIONS) for t in terms]] = 1
    return unit_rows(vectors[:, : len(columns)])
