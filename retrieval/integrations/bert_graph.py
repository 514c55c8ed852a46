"""Turns a BERT classifier's safetensors into an ONNX graph, so that running it needs no PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from retrieval.extras import require

# ONNX's text form. Each name in capitals is a weight; `{n}` is the layer's number.
_GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
bert (int64[B, T] input_ids, int64[B, T] attention_mask, int64[B, T] token_type_ids)
    => (float[B, 1] logits)
    <int64 first = {{0}}, int64[1] start = {{0}}>
{{
    mask = Cast <to = 6> (attention_mask)
    length = Shape <start = 1> (input_ids)
    words = Gather (WORDS, input_ids)
    types = Gather (TYPES, token_type_ids)
    places = Slice (PLACES, start, length, start)
    embedded = Sum (words, types, places)
    states0 = LayerNormalization <epsilon = {epsilon:e}> (embedded, NORM_W, NORM_B)
    {layers}
    summary = Gather <axis = 1> (states{depth}, first)
    pooled = Gemm (summary, POOL_W, POOL_B)
    squashed = Tanh (pooled)
    logits = Gemm (squashed, HEAD_W, HEAD_B)
}}
"""
_LAYER = """
    heard{n} = com.microsoft.Attention <num_heads = {heads}> (states{n}, QKV{n}_W, QKV{n}_B, mask)
    mixed{n} = MatMul (heard{n}, MIX{n}_W)
    middle{n} = com.microsoft.SkipLayerNormalization <epsilon = {epsilon:e}>
        (mixed{n}, states{n}, MIX_NORM{n}_W, MIX_NORM{n}_B, MIX{n}_B)
    wide{n} = MatMul (middle{n}, UP{n}_W)
    active{n} = com.microsoft.BiasGelu (wide{n}, UP{n}_B)
    narrow{n} = MatMul (active{n}, DOWN{n}_W)
    states{next} = com.microsoft.SkipLayerNormalization <epsilon = {epsilon:e}>
        (narrow{n}, middle{n}, DOWN_NORM{n}_W, DOWN_NORM{n}_B, DOWN{n}_B)
"""

_TABLES = {"WORDS": "word", "TYPES": "token_type", "PLACES": "position"}
_MODULES = {"NORM": "bert.embeddings.LayerNorm", "POOL": "bert.pooler.dense", "HEAD": "classifier"}
_LAYER_MODULES = {
    "QKV": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "MIX": ("attention.output.dense",),
    "MIX_NORM": ("attention.output.LayerNorm",),
    "UP": ("intermediate.dense",),
    "DOWN": ("output.dense",),
    "DOWN_NORM": ("output.LayerNorm",),
}


def can_build(config: Mapping[str, Any]) -> bool:
    return (
        config.get("architectures") == ["BertForSequenceClassification"]
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )


def build(config: Mapping[str, Any], weights: Path) -> bytes:
    onnx = require("onnx", "cross-encoder")
    stored = require("safetensors.numpy", "cross-encoder").load_file(weights)
    depth, heads = int(config["num_hidden_layers"]), int(config["num_attention_heads"])
    epsilon = float(config["layer_norm_eps"])
    layers = (_LAYER.format(n=n, next=n + 1, heads=heads, epsilon=epsilon) for n in range(depth))
    text = _GRAPH.format(layers="".join(layers), depth=depth, epsilon=epsilon)
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(values, np.float32), name)
        for name, values in _renamed(stored, depth).items()
    )
    return bytes(model.SerializeToString())


def _renamed(stored: Mapping[str, Any], depth: int) -> dict[str, Any]:
    """The weights under the graph's names. PyTorch keeps its matrices transposed."""
    modules = {name: [path] for name, path in _MODULES.items()} | {
        f"{name}{n}": [f"bert.encoder.layer.{n}.{path}" for path in paths]
        for n in range(depth)
        for name, paths in _LAYER_MODULES.items()
    }
    weights = {
        name: stored[f"bert.embeddings.{table}_embeddings.weight"]
        for name, table in _TABLES.items()
    }
    for name, paths in modules.items():
        weights[f"{name}_W"] = np.concatenate([stored[f"{path}.weight"] for path in paths]).T
        weights[f"{name}_B"] = np.concatenate([stored[f"{path}.bias"] for path in paths])
    return weights
