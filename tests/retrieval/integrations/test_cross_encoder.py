"""The real cross-encoder, by its name and from folders."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import logit

from retrieval import InputError, Memory, ModelError
from retrieval.embedding import bert_graph
from retrieval.embedding.model_files import ModelFiles
from retrieval.integrations import pair_model
from retrieval.integrations.cross_encoder import DEFAULT_MODEL, CrossEncoder
from tests.models import MODEL

# The example on the model's card, and the log-odds printed there.
QUESTION = "How many people live in Berlin?"
TEXTS = [
    "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square "
    "kilometers.",
    "Berlin is well known for its museums.",
]
PUBLISHED = pytest.approx([8.607138, -4.320078], abs=1e-3)


@pytest.fixture(scope="module")
def model():
    return CrossEncoder().load()


def folder_with(folder, *files):
    for file in files:
        (folder / file).symlink_to(ModelFiles(DEFAULT_MODEL).require(file))
    return folder


def test_the_scores_are_those_on_the_models_card(model):
    assert logit(model(QUESTION, TEXTS)) == PUBLISHED


def test_a_folder_is_loaded_on_first_use_and_once_for_all_threads(tmp_path, monkeypatch):
    loads, real = [], pair_model.PairModel
    monkeypatch.setattr(pair_model, "PairModel", lambda name: loads.append(name) or real(name))
    model = CrossEncoder(tmp_path)
    folder_with(tmp_path, "config.json", "tokenizer.json", "model.safetensors")

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model, [QUESTION] * 4, [TEXTS] * 4))

    assert all(logit(scores) == PUBLISHED for scores in results)
    assert len(loads) == 1


def test_another_architecture_runs_from_its_onnx_file(tmp_path):
    config = json.loads(ModelFiles(DEFAULT_MODEL).require("config.json").read_text())
    graph = bert_graph.classifier(config, ModelFiles(DEFAULT_MODEL).require("model.safetensors"))
    (tmp_path / "model.onnx").write_bytes(graph)
    (tmp_path / "model.safetensors").write_text("of no use to us")
    (tmp_path / "config.json").write_text(json.dumps(config | {"architectures": ["Other"]}))

    model = CrossEncoder(folder_with(tmp_path, "tokenizer.json"))

    assert logit(model(QUESTION, TEXTS)) == PUBLISHED


def test_an_answer_past_the_models_window_is_found(model):
    filler = "The soup needs more salt and some bread. " * 62

    found, absent = model(QUESTION, [filler + TEXTS[0], filler])

    assert found > 0.1 > 0.001 > absent


def test_a_long_question_and_odd_texts_are_scored(model):
    scores = model(f"{QUESTION} " * 200, [TEXTS[0], "", "猫 🐈 \x00"])

    assert np.argmax(scores) == 0
    assert model(QUESTION, ["a [SEP] b"]) == model(QUESTION, ["a [ sep ] b"])
    assert model(QUESTION, []) == []


@pytest.mark.parametrize(
    ("files", "written", "message"),
    [
        ([], {}, "has no config.json"),
        (["config.json", "tokenizer.json"], {}, "has no model.safetensors or onnx/model.onnx"),
        (["config.json", "tokenizer.json"], {"model.safetensors": "cut"}, "header"),
        ([], {"config.json": '{"architectures": ["BertModel"]}'}, "no cross-encoder"),
    ],
)
def test_a_folder_that_will_not_do_is_an_error(tmp_path, files, written, message):
    for name, text in written.items():
        (tmp_path / name).write_text(text)

    with pytest.raises(ModelError, match=f"cannot load the cross-encoder .*{message}"):
        CrossEncoder(folder_with(tmp_path, *files)).load()


def test_bad_arguments_and_a_missing_extra_are_named(model, monkeypatch):
    with pytest.raises(InputError, match="blend_weight"):
        CrossEncoder(blend_weight=2)
    with pytest.raises(InputError, match="model"):
        CrossEncoder(3)
    with pytest.raises(InputError, match="texts"):
        model(QUESTION, "one text")
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"recallplan\[cross-encoder\]"):
        CrossEncoder()


@pytest.fixture(scope="module")
def memory(model):
    with Memory(":memory:", embedder=MODEL, reranker=model) as memory:
        memory.add("The demo room is 3A", time="2026-02-27")
        memory.add("Demos moved to room 7C, which has a projector", time="2026-03-03")
        memory.add("I drive a Volvo", actor="Ana", time="2026-03-04")
        memory.add("The coffee machine is leaking again", time="2026-03-06T12:00Z")
        yield memory


@pytest.mark.parametrize(
    ("question", "best", "coverage"),
    [
        ("which room is the demo in?", "7C", "direct"),
        ("what does Ana drive?", "Volvo", "direct"),
        ("what happened on Friday?", "coffee", "direct"),
        ("who is our insurance broker?", "", "none"),
    ],
)
def test_searches(memory, question, best, coverage):
    response = memory.search(question, now="2026-03-10")

    assert best in response.hits[0].text
    assert (response.coverage, response.degraded) == (coverage, None)


def test_it_is_surer_of_a_paraphrase_than_the_rules_are(memory):
    question = "which car does Ana have?"

    assert memory.search(question).confidence > memory.search(question, rerank=False).confidence
