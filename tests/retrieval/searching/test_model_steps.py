import asyncio
import logging
import threading

import pytest

from retrieval import AsyncMemory, InputError, Memory

NOTES = [{"text": "The outage came from a full disk"}, {"text": "Lunch is at noon"}]
STEPS = ["classifier", "rewriter", "reranker"]
UNSURE = "why was lunch interrupted"


def filled(**options):
    memory = Memory(":memory:", embedder=None, **options)
    memory.add_many(NOTES)
    return memory


def test_the_classifier_is_asked_only_when_the_rules_are_unsure():
    asked = []

    def classifier(question):
        asked.append(question)
        return "aggregation"

    with filled(classifier=classifier) as memory:
        sure, unsure = memory.search("lunch vs outage"), memory.search(UNSURE)
        assert memory.search(UNSURE).cache == "hit"
        assert asked == [UNSURE]
        assert memory.plan(UNSURE).classification.main == "aggregation"
        assert memory.search_many(["lunch again"])[0].classification == "aggregation"

    assert (sure.classification, sure.steps) == ("comparison", ())
    assert unsure.classification == "aggregation"
    assert [(step.name, step.outcome) for step in unsure.steps] == [("classifier", "aggregation")]


def test_the_rewriter_runs_in_agentic_mode_and_its_queries_are_traced():
    with filled(rewriter=lambda question: ["outage cause"]) as memory:
        plain, agentic = (memory.search("downtime", mode=mode) for mode in ("auto", "agentic"))

    assert (plain.hits, plain.steps) == ((), ())
    assert agentic.hits[0].text == NOTES[0]["text"]
    assert "rewriter (" in agentic.explain()
    assert agentic.to_dict()["steps"][0]["outcome"] == "'outage cause'"


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("fault", ["raises", "babbles", "hangs"])
def test_the_rules_stand_in_for_a_model_that_fails(step, fault, caplog):
    released = threading.Event()
    models = {
        "raises": lambda *_: 1 / 0,
        "babbles": lambda *_: 42,
        "hangs": lambda *_: released.wait(),
    }
    with filled() as memory:
        expected = memory.search(UNSURE, mode="agentic")

    with filled(
        **{step: models[fault]}, model_timeout=0.05 if fault == "hangs" else None
    ) as memory:
        response = memory.search(UNSURE, mode="agentic")
    released.set()

    assert [hit.text for hit in response.hits] == [hit.text for hit in expected.hits] != []
    assert response.classification == expected.classification
    assert response.degraded.startswith(f"the {step} failed")
    assert [(each.name, bool(each.error)) for each in response.steps] == [(step, True)]
    assert f"{step} (" in response.explain()
    assert [(r.name, r.levelno) for r in caplog.records] == [("recallplan", logging.WARNING)]


@pytest.mark.parametrize(
    ("rewriter", "cause"),
    [
        (lambda question: ["why " * 6000], "the limit is 20,000"),
        (lambda question: ["half a pair \ud83d"], "a query"),
        (lambda question: Memory(":memory:", tenant=""), "tenant"),
    ],
    ids=["vast", "not text", "its own InputError"],
)
def test_a_models_bad_input_is_not_the_callers(rewriter, cause):
    with filled(rewriter=rewriter) as memory:
        response = memory.search(UNSURE, mode="agentic")

    assert response.hits
    assert cause in response.degraded


def test_an_async_model_is_refused_by_the_sync_interface():
    with filled(classifier=asyncio.sleep) as memory, pytest.raises(InputError, match="AsyncMemory"):
        memory.search(UNSURE)


def test_a_failed_model_is_no_error_when_there_is_nothing_to_find():
    with filled(classifier=lambda question: 1 / 0) as memory:
        response = memory.search("weather")

    assert (response.hits, response.coverage) == ((), "none")
    assert response.degraded


def test_a_late_async_model_is_cancelled():
    cancelled = []

    async def classifier(question):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(question)

    async def main():
        options = {"embedder": None, "classifier": classifier, "model_timeout": 0.05}
        async with AsyncMemory(":memory:", **options) as memory:
            await memory.add_many(NOTES)
            assert (await memory.search(UNSURE)).hits
            assert cancelled == [UNSURE]

    asyncio.run(main())


@pytest.mark.parametrize("options", [{"classifier": "gpt"}, {"model_timeout": 0}])
def test_bad_arguments_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Memory(":memory:", **options)


def test_the_log_has_a_line_for_a_search_and_none_of_its_text(caplog):
    with filled() as memory, caplog.at_level(logging.DEBUG, "recallplan"):
        memory.search("lunch")

    assert "direct search: 1 hits" in caplog.text
    assert "lunch" not in caplog.text.lower()
