"""Where an option starts or ends, and how alike two such states are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import xxhash
from numpy.typing import ArrayLike, NDArray

from executors.errors import DimensionError
from executors.vectors import Vectors, unit_rows
from planner.checks import check_text, refusal
from planner.errors import InputError
from planner.lazy import lazy
from retrieval.embedding.models import Reads, read_vector
from retrieval.kinds.options.wording import StateWording
from retrieval.kinds.vectors import word_vector

StateLike = str | ArrayLike
# States to be compared: a unit vector for each or, with no model, their texts.
Points = NDArray[Any]

MAX_STATE_LENGTH = 10_000
_SAME_VECTOR = 0.99  # a cosine that leaves room for quantising
_DECIMALS = 5  # of a cosine, so that float32 rounding cannot keep a state from matching itself


@dataclass(frozen=True, eq=False)
class OptionState:
    """A vector that the caller gave, or a text, which has a vector once a model has seen it."""

    text: str | None
    vector: NDArray[Any] | None = None
    tag: str | None = None  # a hash of the text and of the model that made the vector

    @classmethod
    def of(cls, name: str, given: StateLike | None) -> Self | None:
        if given is None:
            return None
        if isinstance(given, str):
            return cls(check_text(name, given, MAX_STATE_LENGTH))
        try:
            with np.errstate(over="ignore"):  # it is stored so, and an infinity is refused
                read_vector(vector := np.array(given, np.float32))
        except (InputError, TypeError, ValueError, OverflowError):
            expected = "text, or a flat list of finite numbers that are not all zero"
            raise refusal(name, expected, given) from None
        return cls(None, vector)

    @classmethod
    def embedded(cls, text: str, vector: Vectors, model: str, reads: Reads | None) -> Self:
        """A text state with its vector quantised to int8, to keep the record's metadata small."""
        if reads and not reads(text):
            vector = word_vector(text, len(vector))
        scale = 127 / (np.abs(vector).max() or 1)
        return cls(text, np.rint(vector * scale).astype(np.int8), tag_of(text, model))

    def is_stale(self, reads: Reads | None) -> bool:
        """Whether it is a text with no vector, or with that of a model which cannot read it."""
        if not self.text or self.size is None:
            return bool(self.text)
        if reads is None or reads(self.text):
            return False
        return float(self.unit @ word_vector(self.text, self.size)) < _SAME_VECTOR

    @property
    def given(self) -> str | tuple[float, ...]:
        return self.text or tuple(np.asarray(self.vector).tolist())

    @lazy
    def unit(self) -> Vectors:
        return unit_rows(np.asarray(self.vector, np.float32))

    @lazy
    def wording(self) -> StateWording | None:
        return StateWording.of(self.text) if self.text else None

    @property
    def size(self) -> int | None:
        return None if self.vector is None else len(self.vector)


def tag_of(text: str, model: str) -> str:
    return xxhash.xxh3_64_hexdigest(f"{model}\n{text}".encode())


def similarity(one: OptionState, other: OptionState) -> float:
    """The states' cosine. Without comparable vectors, 1 for the same text and otherwise 0."""
    if one.size and one.size == other.size:
        return round(float(one.unit @ other.unit), _DECIMALS)
    return float(one.text is not None and one.text == other.text)


def check_comparable(named: Mapping[str, OptionState]) -> None:
    for (name, state), (other_name, other) in pairwise(named.items()):
        if state.size != other.size:
            raise DimensionError(
                f"{name} is {_form(state)} and {other_name} is {_form(other)}, "
                "so they cannot be compared"
            )


def points(states: Sequence[OptionState]) -> Points:
    if any(state.size for state in states):
        return np.array([state.unit for state in states])
    return np.array([state.text for state in states], object)


def cosines(rows: Points, columns: Points) -> NDArray[np.float64]:
    if not (len(rows) and len(columns)):
        return np.zeros((len(rows), len(columns)))
    products = rows @ columns.T if rows.ndim == 2 else np.equal.outer(rows, columns)
    return np.asarray(products, np.float64).round(_DECIMALS)


def _form(state: OptionState) -> str:
    if state.size is None:
        return "text, with no embedder"
    return f"{'text embedded in' if state.text else 'a vector of'} {state.size} dimensions"
