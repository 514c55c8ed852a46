"""Turns the states of a text's tokens into one vector."""

from collections.abc import Callable, Sequence

import numpy as np

from executors.vectors import Vectors
from retrieval.embedding.model_files import ModelFiles
from retrieval.extras import require

_ACTIVATIONS: dict[str, Callable[[Vectors], Vectors]] = {"Identity": np.asarray, "Tanh": np.tanh}


def pooled(modes: Sequence[str], states: Vectors, mask: Vectors) -> Vectors:
    """Each window's vector times its number of tokens, so that a text's windows can be added.

    `states` has a matrix for each window, and `mask` is 1 for the tokens that count.
    """
    return np.concatenate([_pooled(mode, states, mask) for mode in modes], axis=1, dtype=np.float32)


def _pooled(mode: str, states: Vectors, mask: Vectors) -> Vectors:
    counts = mask.sum(axis=1, keepdims=True)
    if mode == "max":
        return np.asarray(np.where(mask[..., np.newaxis], states, -np.inf).max(axis=1) * counts)
    places = np.arange(1, mask.shape[1] + 1, dtype=np.float32)
    counted = places * mask
    match mode:
        case "cls":
            weights = (places == 1) * counts
        case "lasttoken":
            weights = (places == counted.max(axis=1, keepdims=True)) * counts
        case "weightedmean":
            weights = counted / counted.sum(axis=1, keepdims=True) * counts
        case "mean_sqrt_len_tokens":
            weights = mask * np.sqrt(counts)
        case _:
            weights = mask
    return np.asarray(np.einsum("btd,bt->bd", states, weights))


def dense_layer(files: ModelFiles, folder: str) -> Callable[[Vectors], Vectors]:
    """A layer that sentence-transformers applies after pooling, and that ONNX files leave out."""
    load_file = require("safetensors.numpy", "safetensors").load_file
    stored = load_file(files.require(f"{folder}/model.safetensors"))
    name = files.json(f"{folder}/config.json").get("activation_function", "Tanh").split(".")[-1]
    if name not in _ACTIVATIONS:
        raise ValueError(f"{folder} has the activation {name}, not {' or '.join(_ACTIVATIONS)}")
    weights, bias = stored["linear.weight"].T, stored.get("linear.bias", 0)
    return lambda vectors: _ACTIVATIONS[name](vectors @ weights + bias)
