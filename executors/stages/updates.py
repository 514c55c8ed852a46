"""Finds the later record that updates the best match, where no key says so."""

from collections.abc import Collection

import numpy as np

from executors.arrays import Floats
from executors.candidates import Candidates
from executors.stages.scoring import EDGE
from executors.stores.table.records import NO_TIME
from planner.text.analysis import Trait

_RESTATEMENT_GAP = 0.5  # how far behind the best a later restatement may be
_UPDATE_GAP = 5.0  # and one that says that something changed


def promote_update(
    candidates: Candidates, logits: Floats, superseded: Collection[int]
) -> dict[int, str]:
    """Moves a later record on the very same subject to the top, and returns the reason."""
    held, best = candidates.held, logits.argmax()
    if candidates.share[best] < 0.5 or (then := candidates.times[best]) == NO_TIME:
        return {}
    rivals = (candidates.times > then) & (held >= held[:, best, np.newaxis]).all(axis=0)
    # One shared word does not make a subject: "my office plant moved" is not about the office.
    changes = candidates.has(Trait.TELLS_CHANGE) & (np.count_nonzero(held[:, best]) > 1)
    rivals &= logits >= logits[best] - np.where(changes, _UPDATE_GAP, _RESTATEMENT_GAP)
    rivals &= ~candidates.has(Trait.ENDS_ASKING)
    rivals[list(superseded)] = False
    if not len(places := rivals.nonzero()[0][::-1]):
        return {}
    newest = int(places[candidates.table.time_order(candidates.rows[places])[-1]])
    logits[newest] = logits[best] + EDGE
    return {newest: "a later word on the same subject"}
