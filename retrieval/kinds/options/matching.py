"""Decides which states count as the same in a plan. Pure."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from executors.cosines import rescaled
from retrieval.kinds.options.states import OptionState

_LEAST_REWORDED = 0.3  # a cosine; the words decide, and this only spares reading every pair


class UsualThreshold(float):
    """The default of `similarity_thresh`, an object that can be told from a 0.9 that was given."""


class Matching(NamedTuple):
    threshold: float
    checks_words: bool = False  # a text never matches one that it falls short of
    takes_rewordings: bool = False  # texts that say the same match below the threshold too
    unrelated: float = 0.0  # the model's cosine for unrelated texts, for judging rewordings

    def mask(
        self,
        rows: Sequence[OptionState],
        columns: Sequence[OptionState],
        cosines: NDArray[np.float64],
        distinct: Collection[frozenset[str | None]],
    ) -> NDArray[np.bool_]:
        """Which of the states that hold, in rows, match the wanted ones, in columns.

        `distinct` has pairs of texts that are known not to be rewordings.
        """
        matches = cosines >= self.threshold
        if self.checks_words:
            scaled = rescaled(cosines, self.unrelated)
            near = scaled >= _LEAST_REWORDED if self.takes_rewordings else matches
            for row, column in np.argwhere(near).tolist():
                one, other = rows[row], columns[column]
                if not (one.wording and other.wording) or one.text == other.text:
                    continue
                if matches[row, column]:
                    matches[row, column] = not one.wording.falls_short_of(other.wording)
                elif frozenset((one.text, other.text)) not in distinct:
                    matches[row, column] = one.wording.rewords(other.wording, scaled[row, column])
        return matches


def matchings(threshold: float, unrelated: float, *, stated: bool) -> list[Matching]:
    """In the order in which to try them. A threshold that the caller stated is the only test."""
    if stated:
        return [Matching(threshold)]
    return [
        Matching(threshold, True),
        Matching(threshold, True, takes_rewordings=True, unrelated=unrelated),
    ]
