import numpy as np
import pytest

from retrieval.embedding.models import Model
from retrieval.evaluation.baselines import best, build_baselines
from retrieval.evaluation.cached_model import CachedModel
from tests.models import MODEL, embed
from tests.retrieval.evaluation.samples import RECORDS


@pytest.fixture
def model(vector_folder):
    return CachedModel(Model.of(MODEL), vector_folder)


def top(records, model, baseline, question):
    return records[best(build_baselines(records, model)[baseline](question), 1)[0]]["id"]


@pytest.mark.parametrize("question", ["chewing", "Zoe", "gardens"])
def test_bm25_stems_and_reads_actors_and_titles(question):
    records = [*RECORDS[:2], {"id": "x", "actor": "Zoe", "title": "Garden", "text": "It chewed."}]
    assert top(records, None, "bm25", question) == "x"


def test_bm25_takes_a_corpus_with_no_terms():
    assert top([{"id": "x", "text": "the"}], None, "bm25", "anything") == "x"


def test_vectors_score_a_long_record_by_its_best_passage(model):
    long = "The quarterly tax return is due. " * 30 + "\n\nOur kitten sleeps in the laundry basket."
    records = [RECORDS[0], {"id": "long", "text": long}, *RECORDS[1:]]
    assert top(records, model, "vectors", "where does the cat nap") == "long"


def test_vectors_use_a_ready_vector(model):
    records = [*RECORDS, {"id": "x", "text": "unrelated", "vector": embed(["a volcano"])[0]}]
    assert top(records, model, "vectors", "lava eruption") == "x"


def test_vectors_are_not_drawn_to_turns_that_only_address_the_person(model):
    records = [*RECORDS, {"id": "greeting", "actor": "Bo", "text": "Hi Ana!"}]
    assert top(records, model, "vectors", "What is Ana's pet?") == "b1"


def test_hybrid_draws_on_both(model):
    records = [*RECORDS, *({"id": code, "text": f"Ticket {code}"} for code in ("81724", "81742"))]
    assert top(records, model, "hybrid", "dog destroyed furniture") == "b1"
    scores = build_baselines(records, model)["hybrid"]
    assert scores("81742").max() == pytest.approx(1)
    assert scores("dog destroyed furniture").max() < 1


def test_ties_go_to_the_earlier_record():
    scores = np.array([0.0, 2, 1, 2, 1])
    assert best(scores, 3) == [1, 3, 2]
    assert best(scores, 9) == [1, 3, 2, 4, 0]
