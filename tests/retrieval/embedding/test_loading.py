"""Models run as they declare. The expected cosines are those of sentence-transformers 5.3."""

import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from retrieval import Memory, ModelError
from retrieval.embedding import local
from retrieval.embedding.models import DEFAULT_MODEL, embed_with
from retrieval.embedding.recipe import PLAIN, Recipe
from tests.retrieval.embedding.support import (
    E5,
    MULTILINGUAL,
    PROMPTS,
    cosines,
    model_folder,
    modules,
    write_files,
)

BERT = {"model_type": "bert", "hidden_act": "gelu"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (E5, [0.8413, 0.7513]),
        (MULTILINGUAL, [0.5106, 0.5225]),
        ("sentence-transformers/all-mpnet-base-v2", [0.7065, 0.0132]),
    ],
)
def test_a_hub_model_agrees_with_sentence_transformers(name, expected):
    assert cosines(name) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": True}, [0.7612, 0.6890]),
        ({"pooling_mode": "max"}, [0.8785, 0.7771]),
        ({"pooling_mode_weightedmean_tokens": True}, [0.6347, -0.0379]),
        ({"pooling_mode_lasttoken": True}, [0.5977, -0.0327]),
        ({"pooling_mode_mean_tokens": True, "include_prompt": False}, [0.7033, -0.0338]),
    ],
)
def test_a_folders_pooling_and_prompts_are_followed(tmp_path, pooling, expected):
    files = modules(pooling) | {"config_sentence_transformers.json": PROMPTS}

    assert cosines(model_folder(tmp_path, files)) == pytest.approx(expected, abs=2e-4)


def test_a_dense_layer_follows_the_joined_poolings(tmp_path):
    pooling = {"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_cls_token": True}
    activation = {"activation_function": "torch.nn.modules.activation.Tanh"}
    model_folder(tmp_path, modules(pooling, "Dense") | {"2_Dense/config.json": activation})
    weights = np.eye(768, dtype=np.float32)[::12].copy()
    layer = {"linear.weight": weights, "linear.bias": np.full(64, 0.1, np.float32)}
    save_file(layer, tmp_path / "2_Dense/model.safetensors")

    assert cosines(tmp_path) == pytest.approx([0.7102, -0.0432], abs=2e-4)


@pytest.mark.parametrize(
    ("name", "files", "recipe"),
    [
        ("copy", {}, PLAIN),
        ("copy", {"tokenizer_config.json": {"model_max_length": 10**30}}, PLAIN),
        ("copy", {"config.json": {"max_position_embeddings": 64}}, Recipe(max_tokens=64)),
        (
            "copy",
            {"sentence_bert_config.json": {"max_seq_length": 8192, "do_lower_case": True}},
            Recipe(max_tokens=8192, lower_case=True),
        ),
        (
            "copy",
            {
                "config_sentence_transformers.json": {
                    "prompts": {"query": "q: ", "document": "", "any": "a: "},
                    "default_prompt_name": "any",
                }
            },
            Recipe(query_prefix="q: ", document_prefix="a: "),
        ),
        ("Multilingual-E5-base", {}, Recipe(query_prefix="query: ", document_prefix="passage: ")),
        ("multilingual-e5-large-instruct", {}, PLAIN),
        (
            "e5-small",
            {"config_sentence_transformers.json": PROMPTS},
            Recipe(query_prefix="Find this: ", document_prefix="A note: "),
        ),
    ],
)
def test_a_recipe_comes_from_the_files_and_then_from_the_name(tmp_path, name, files, recipe):
    (folder := tmp_path / name).mkdir()

    assert local.declaration(str(write_files(folder, files))) == (None, recipe)


def test_a_long_text_is_read_in_windows_that_each_have_the_prefix():
    recipe, halves = Recipe(pooling=("cls",), max_tokens=7), ["the red kettle", "a tax form"]

    (whole,) = embed_with(DEFAULT_MODEL, [" ".join(halves)], recipe, "note: ")
    apart = embed_with(DEFAULT_MODEL, [f"note: {half}" for half in halves], Recipe(("cls",)))

    assert np.all(apart @ whole > 0.85)
    assert (apart @ whole)[0] == pytest.approx((apart @ whole)[1], abs=0.01)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (modules({"pooling_mode": "median"}), "the pooling must be among cls"),
        (modules({"pooling_mode": "mean"}, "LSTM"), "its modules are Transformer, Pooling, LSTM"),
        ({"modules.json": modules({})["modules.json"]}, "has no 1_Pooling/config.json"),
        ({"modules.json": [{"path": ""}]}, "its files lack 'type'"),
        ({"sentence_bert_config.json": "{"}, "sentence_bert_config.json is not JSON"),
        ({"sentence_bert_config.json": {"max_seq_length": "long"}}, "the maximum length must be"),
        ({"config.json": {"model_type": "t5"}}, "has no onnx/model.onnx or model.onnx --"),
        ({"config.json": BERT}, "model.onnx or model.safetensors"),
    ],
)
def test_a_model_that_cannot_be_run_says_why(tmp_path, files, cause):
    with (
        Memory(":memory:", embedder=write_files(tmp_path, files)) as memory,
        pytest.raises(ModelError, match=f"cannot load the embedding model .*{cause}"),
    ):
        memory.add("boiler")


def test_only_a_model_without_an_onnx_file_needs_the_extra(tmp_path, monkeypatch):
    files = {"config.json": BERT, "model.safetensors": "never read"}
    complete = model_folder(tmp_path / "complete", files)
    monkeypatch.setitem(sys.modules, "onnx", None)

    assert cosines(complete) == pytest.approx(cosines(DEFAULT_MODEL))
    with pytest.raises(ModelError, match=r"no ONNX file.*recallplan\[safetensors\]"):
        cosines(write_files(tmp_path, files))
