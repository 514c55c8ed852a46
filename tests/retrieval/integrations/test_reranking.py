"""What any reranker's scores do to the order, the scores and the coverage."""

import pytest

from retrieval import InputError, Memory

NOW = "2026-03-10T09:00Z"
RECORDS = [
    {"id": "blue", "text": "The kettle is blue", "actor": "Bo", "time": "2026-03-02T10:00Z"},
    {"id": "new", "text": "I bought a kettle", "actor": "Ana", "time": "2026-03-06T10:00Z"},
    {"id": "tax", "text": "It is due in May", "title": "Tax", "time": "2026-03-06T11:00Z"},
]
WEIGHTS = pytest.mark.parametrize("weight", [None, 0.3])


class Scorer:
    """Gives a text the score of the first word in `scores` that it holds."""

    def __init__(self, weight=None, otherwise=0.5, **scores):
        self.scores, self.seen = {**scores, "": otherwise}, []
        if weight is not None:
            self.blend_weight = weight

    def __call__(self, question, texts):
        self.seen += texts
        return [next(s for word, s in self.scores.items() if word in text) for text in texts]


def search(question, reranker, records=RECORDS, **options):
    with Memory(":memory:", embedder=None, reranker=reranker) as memory:
        memory.add_many(records)
        response = memory.search(question, now=NOW, **options)
    scores = [hit.score for hit in response.hits]
    assert response.degraded is None
    assert [1, *scores, 0] == sorted([1, *scores, 0], reverse=True)
    return response


def ids(response):
    return [hit.id for hit in response.hits]


def test_without_a_weight_its_scores_replace_ours():
    response = search("blue kettle", Scorer(blue=0.4, bought=0.6))

    assert [(hit.id, hit.score) for hit in response.hits] == [("new", 0.6), ("blue", 0.4)]
    assert response.confidence == pytest.approx(0.6)


def test_a_blend_yields_only_to_a_strong_opinion():
    assert ids(search("blue kettle", Scorer(0.3, blue=0.4, bought=0.6))) == ["blue", "new"]
    assert ids(search("blue kettle", Scorer(0.3, blue=0.001, bought=0.999))) == ["new", "blue"]


def test_a_weight_of_zero_changes_nothing():
    with_it, without = search("blue kettle", Scorer(0, blue=0)), search("blue kettle", None)

    assert [h.score for h in with_it.hits] == [h.score for h in without.hits]


def test_min_score_applies_to_the_blended_score():
    reranker = Scorer(0.3, blue=0.999, bought=0.001)
    first, second = search("blue kettle", reranker).hits

    assert ids(search("blue kettle", reranker, min_score=first.score)) == [first.id]
    assert len(search("blue kettle", reranker, min_score=second.score).hits) == 2


def test_labels_are_shown_only_to_a_reranker_that_asks():
    bare, asking = Scorer(), Scorer()
    asking.reads_labels = True

    for reranker in (bare, asking):
        search("kettle tax", reranker)

    assert set(bare.seen) == {record["text"] for record in RECORDS}
    assert set(asking.seen) == {
        "Bo: The kettle is blue",
        "Ana: I bought a kettle",
        "Tax\nIt is due in May",
    }


@pytest.mark.parametrize(("weight", "score"), [(None, 0.02), (None, -9), (0.3, 1e-5), (0.3, 0)])
def test_scores_near_zero_mean_no_coverage(weight, score):
    assert search("blue kettle", None).coverage == "direct"
    assert search("blue kettle", Scorer(weight, score)).coverage == "none"


@WEIGHTS
def test_a_sure_reranker_vouches_for_a_paraphrase(weight):
    assert search("colour of the kettle", None).coverage != "direct"
    assert search("colour of the kettle", Scorer(weight, 0, blue=0.99999)).coverage == "direct"


@WEIGHTS
@pytest.mark.parametrize(
    "question",
    [
        pytest.param("what did we say about the kettle on Thursday?", id="relaxed"),
        pytest.param("compare the kettle and the toaster", id="missing facet"),
        pytest.param("what did Ana say about blue?", id="out of scope"),
    ],
)
def test_a_sure_reranker_does_not_lift_a_cap(weight, question):
    assert search(question, Scorer(weight, 1)).coverage == "partial"


@WEIGHTS
def test_being_sure_of_another_speakers_words_is_not_direct(weight):
    question = "what did Ana say about the kettle?"

    assert search(question, Scorer(weight, 0, bought=1)).coverage == "direct"
    assert search(question, Scorer(weight, 0, blue=1)).coverage == "partial"


@WEIGHTS
def test_low_scores_say_nothing_of_a_question_without_a_topic(weight):
    reranker = Scorer(weight, 0.001)

    response = search("what happened on Friday?", reranker)

    assert (set(ids(response)), response.coverage) == ({"new", "tax"}, "direct")
    assert bool(reranker.seen) == (weight is None)


@pytest.mark.parametrize(
    ("question", "key", "coverage"),
    [
        ("what is the wifi password?", None, "partial"),  # nothing says that the first has ended
        ("wifi password", "k", "direct"),
        ("latest wifi password", None, "direct"),
    ],
)
def test_a_blend_keeps_what_is_current_ahead(question, key, coverage):
    records = [
        {"id": word, "text": f"The wifi password is {word}", "key": key, "time": time}
        for word, time in [("alpha", "2026-01-05"), ("bravo", "2026-02-05")]
    ]

    response = search(question, Scorer(0.3, alpha=0.999, bravo=0.01), records)

    assert (ids(response), response.coverage) == (["bravo", "alpha"], coverage)


def test_a_weight_out_of_range_is_refused():
    with pytest.raises(InputError, match="blend_weight"):
        search("kettle", Scorer(1.5))
