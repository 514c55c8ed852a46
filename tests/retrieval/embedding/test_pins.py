"""A store goes on with the revision and the recipe that made its vectors."""

import json
import re
from functools import partial

import pytest
import xxhash
from huggingface_hub import constants
from typer.testing import CliRunner

from executors.drivers.steps import run
from retrieval import Embedder, InputError, Memory, ModelError
from retrieval.cli import app
from retrieval.embedding.identity import MODEL_KEYS
from retrieval.embedding.models import DEFAULT_MODEL, embed_with
from retrieval.evaluation import Corpus, Dataset, Question, evaluate
from tests.retrieval.embedding.support import (
    ANSWERS,
    E5,
    PROMPTS,
    QUESTION,
    cosines,
    model_folder,
    modules,
    write_files,
)

# How a release without recipes ran any hub model, and what it told the store of it.
UNPREFIXED_E5 = Embedder(E5, partial(embed_with, E5))
FIRST, SECOND = "1" * 40, "2" * 40
KEYS = Dataset(
    "keys", [Corpus("home", [{"id": "a", "text": ANSWERS[0]}], [Question("q", QUESTION, {"a": 1})])]
)


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("RECALLPLAN_CACHE", str(tmp_path / "vectors"))
    return tmp_path / "memory.db"


def fill(path, embedder):
    with Memory(path, embedder=embedder) as memory:
        memory.add(ANSWERS[0], id="a")


def identity_of(path):
    with Memory(path, embedder=None) as memory:
        return run(run(memory._operations.backend.ready()).model())


def cosine_in(path, embedder):
    """Between a question and a record, each embedded as the store's own would be."""
    with Memory(path, embedder=embedder) as memory:
        assert memory.search(QUESTION).hits[0].id == "a"
        vectoriser = memory._operations.backend.vectoriser
        query = run(vectoriser.for_queries([QUESTION]))[QUESTION]
        return pytest.approx(run(vectoriser.for_texts(ANSWERS[:1]))[0] @ query, abs=1e-4)


def test_the_default_model_is_known_by_its_name_alone(path):
    fill(path, DEFAULT_MODEL)
    evaluate(KEYS)

    assert tuple(stored := identity_of(path)) == MODEL_KEYS
    assert (stored["name"], stored["known_by_name"]) == (DEFAULT_MODEL, True)
    key = xxhash.xxh3_64_hexdigest(DEFAULT_MODEL.encode())
    assert [file.name for file in path.with_name("vectors").glob("*.db")] == [f"vectors-{key}.db"]


def test_a_new_store_keeps_the_revision_and_the_recipe(path):
    fill(path, E5)

    assert re.fullmatch("[0-9a-f]{40}", identity_of(path)["revision"])
    assert cosine_in(path, E5) == cosines(E5)[0]
    with pytest.raises(ModelError, match=f"come from '{E5}'"):
        Memory(path)
    with pytest.raises(ModelError, match="another model"):
        cosine_in(path, UNPREFIXED_E5)
    assert identity_of(path)["known_by_name"] is False  # so older releases compare probes too


def test_a_store_from_before_recipes_goes_on_without_one_until_reembed(path):
    fill(path, UNPREFIXED_E5)
    before = identity_of(path)

    assert (
        cosine_in(path, E5) == cosines(UNPREFIXED_E5)[0] != pytest.approx(cosines(E5)[0], abs=1e-3)
    )
    assert evaluate(KEYS, store=path, embedder=E5).score() == 1
    assert identity_of(path) == before

    with Memory(path, embedder=E5) as memory:
        assert [memory.reembed(E5), memory.reembed(E5)] == [1, 0]
    assert cosine_in(path, E5) == cosines(E5)[0]


@pytest.mark.parametrize(
    "files",
    [
        modules({"pooling_mode": "cls"}),
        {"config_sentence_transformers.json": {"prompts": {"query": "Find this: "}}},
    ],
    ids=["pooling", "only the queries"],
)
def test_so_does_one_that_a_folder_filled(path, files):
    folder = model_folder(path.with_name("model"), files)
    fill(path, lambda texts: embed_with(DEFAULT_MODEL, texts))

    assert cosine_in(path, folder) == cosines(DEFAULT_MODEL)[0]
    with Memory(path, embedder=folder) as memory:
        assert memory.reembed(folder) == 1
    assert cosine_in(path, folder) == cosines(folder)[0]


def test_a_store_that_gets_another_recipe_meanwhile_is_refused(path):
    with Memory(path, embedder=E5) as early:
        run(early._operations.backend.vectoriser.for_queries(["warm up"]))
        fill(path, UNPREFIXED_E5)

        with pytest.raises(ModelError, match="another model"):
            early.add("late")


def test_an_evaluation_leaves_a_store_that_its_model_opens(path):
    files = {"config_sentence_transformers.json": PROMPTS}
    evaluate(KEYS, store=path, embedder=(folder := model_folder(path.with_name("model"), files)))

    fill(path, folder)

    assert cosine_in(path, folder) == cosines(folder)[0]


def test_an_export_carries_the_pins(path):
    fill(path, E5)
    export, copy = path.with_name("export.jsonl"), path.with_name("copy.db")
    export.write_text(CliRunner().invoke(app, ["export", "--store", str(path)]).stdout)

    def restore():
        options = ["--store", str(copy), "--embedder", "none"]
        return CliRunner().invoke(app, ["import", str(export), *options])

    assert restore().exit_code == 0
    assert identity_of(copy) == identity_of(path)

    export.write_text(export.read_text().replace("query_prefix", "quarry_prefix"))
    assert isinstance(error := restore().exception, InputError)
    assert "recipe cannot be read" in str(error)


def test_a_store_keeps_its_revision_when_the_hub_moves_on(path, tmp_path, monkeypatch):
    name, repository = f"test/{tmp_path.name}", tmp_path / f"models--test--{tmp_path.name}"
    first, second = (model_folder(repository / "snapshots" / each) for each in (FIRST, SECOND))
    cased = json.loads((second / "tokenizer.json").read_bytes())
    cased["normalizer"]["lowercase"] = False
    write_files(second, {"tokenizer.json": cased})
    write_files(repository, {"refs/main": SECOND})
    expected = cosines(first)[0]
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    fill(path, f"{name}@{FIRST}")

    assert cosine_in(path, name) == expected != pytest.approx(cosines(name)[0], abs=1e-3)
    with pytest.raises(ModelError, match=f"at the revision {FIRST}.*another model"):
        cosine_in(path, f"{name}@{SECOND}")
    with Memory(path, embedder=name) as memory:
        assert memory.reembed(name) == 1
    assert identity_of(path)["revision"] == SECOND
