"""A store's record of its embedding model. All of this is part of the stored format.

`reembed` adds two keys: "generation", which is new with each change of model, and "reembedding",
which holds its phase until it has finished.
"""

import json
import secrets
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from executors.vectors import Vectors
from retrieval.embedding.models import Model

Identity = Mapping[str, Any]
MODEL_KEYS = ("name", "known_by_name", "dimensions", "probe")  # which every identity has

# Stores keep this text's vector, so it must never change.
PROBE = "On Tuesday the team moved 42 boxes to the harbour, and Ana asked why."

_SAME_MODEL = 0.999  # cosine; leaves room for other hardware's rounding


class Phase(StrEnum):
    CLEARING = "clearing"  # the old model's vectors are being removed
    FILLING = "filling"  # they are gone, and some records lack the new model's


def of_model(model: Model, probe: Vectors) -> Identity:
    return {
        "name": model.name,
        "known_by_name": model.known_by_name,
        "dimensions": len(probe),
        "probe": probe.tolist(),
    }


def of_ready_vectors(dimensions: int) -> Identity:
    return {"name": None, "known_by_name": False, "dimensions": dimensions, "probe": None}


def clearing_for(new: Identity) -> Identity:
    """An identity that matches no model or vector, so clients without `reembed` refuse it too."""
    return {
        "name": f"an unfinished reembed to {new['name']}",
        "known_by_name": True,
        "dimensions": 0,
        "probe": [],
        "generation": secrets.token_hex(8),
        "reembedding": {"phase": Phase.CLEARING, "to": new["name"]},
    }


def filling(new: Identity, generation: str) -> Identity:
    return {**new, "generation": generation, "reembedding": {"phase": Phase.FILLING}}


def finished(stored: Identity) -> Identity:
    return {key: value for key, value in stored.items() if key != "reembedding"}


def is_whole(stored: Identity) -> bool:
    return all(key in stored for key in MODEL_KEYS)


def phase(stored: Identity | None) -> Phase | None:
    return Phase(stored["reembedding"]["phase"]) if stored and "reembedding" in stored else None


def names_differ(stored: Identity, model: Model) -> bool:
    return model.known_by_name and stored["known_by_name"] and stored["name"] != model.name


def has_probe(stored: Identity, probe: Vectors) -> bool:
    theirs = np.array(stored["probe"] or [], np.float32)
    # By distance and not cosine, so that a function which returns zeros still matches itself.
    return len(probe) == len(theirs) and ((probe - theirs) ** 2).sum() <= 2 * (1 - _SAME_MODEL)


def fingerprint(stored: Identity) -> str:
    described = json.dumps([stored["name"], stored["dimensions"], stored["probe"]])
    return xxh3_64_hexdigest(described.encode())
