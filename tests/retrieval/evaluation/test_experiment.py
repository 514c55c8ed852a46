import sqlite3
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from planner.weights import Signal
from retrieval import Embedder, InputError, Memory, Settings
from retrieval.evaluation import Corpus, Dataset, Question, evaluate, read_longmemeval, runner
from retrieval.evaluation.negatives import without_evidence
from tests.models import MODEL, embed
from tests.retrieval.evaluation import samples
from tests.retrieval.evaluation.samples import CORPUS, NOW, QUESTIONS, RECORDS, TEAM


def rankings(report, system="recallplan"):
    return [trial.outcomes[system].ranking for trial in report.trials]


def counting(seen):
    def counted(texts):
        seen.extend(texts)
        return embed(texts)

    return counted


def test_it_scores_what_memory_returns():
    report = evaluate(TEAM, embedder=MODEL, k=[3, 1], mode="direct")
    with Memory(":memory:", embedder=MODEL) as memory:
        memory.add_many(RECORDS)
        responses = [memory.search(q.text, k=3, now=NOW, mode="direct") for q in QUESTIONS]
    assert rankings(report) == [tuple(hit.id for hit in each.hits) for each in responses]
    assert [t.verdict.confidence for t in report.trials] == [r.confidence for r in responses]
    assert report.score("recall@1") == pytest.approx((1 + 1 + 0.5) / 3)
    assert report.systems == ["recallplan", "bm25", "vectors", "hybrid"]


def test_search_is_told_nothing_of_the_answer(monkeypatch):
    told, search = set(), Memory.search

    def spy(memory, question, **options):
        told.add((question, *options.items()))
        return search(memory, question, **options)

    monkeypatch.setattr(Memory, "search", spy)
    evaluate(TEAM, embedder=None, abstention=True)
    assert told == {(q.text, ("k", 10), ("mode", "auto"), ("now", NOW)) for q in QUESTIONS}


def test_corpora_do_not_see_each_other():
    other = Corpus("other", [{"id": "x", "text": "wifi"}], [Question("q", "wifi", {"x": 1})])
    report = evaluate(Dataset("two", [CORPUS, other]), embedder=None)
    assert rankings(report.by("corpus")["other"]) == [("x",)]


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_store_is_left_with_the_records_it_had(tmp_path, interrupted):
    def progress(stage, done, total):
        if interrupted and "abstention" in stage and done:
            raise KeyboardInterrupt

    path = tmp_path / "mine.db"
    with Memory(path, tenant="team", embedder=None) as memory:
        memory.add("My own wifi password", id="d1")
    try:
        evaluate(TEAM, store=path, embedder=None, abstention=True, progress=progress)
    except KeyboardInterrupt:
        interrupted = False
    assert not interrupted
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT tenant, text FROM records").fetchall()
    assert rows == [("team", "My own wifi password")]


def test_mongodb_ranks_as_sqlite_does_and_keeps_its_address_out_of_the_report(mongod):
    address = mongod.uri("evaluation")
    remote, local = (
        evaluate(TEAM, store=store, embedder=MODEL, abstention=True)
        for store in (address, ":memory:")
    )
    assert rankings(remote) == rankings(local)
    assert remote.auroc() == local.auroc()
    assert remote.conditions.store == "MongoDB"
    assert address not in repr(remote.to_dict())


def test_a_thread_is_credited_once_and_its_other_hits_take_up_ranks(tmp_path):
    path = samples.write_json(tmp_path / "data.json", [samples.longmemeval_question("q")])
    report = evaluate(read_longmemeval(path), embedder=MODEL, k=[2, 3])
    assert report.score("recall@2", system="vectors") == 0.5
    assert report.score("recall@3", system="vectors") == 1


def test_by_conversation_each_system_goes_on_until_it_has_k_of_them():
    def chat(thread, *texts):
        return [{"id": f"{thread}{n}", "thread": thread, "text": t} for n, t in enumerate(texts)]

    records = [
        *chat("a", *(f"Bees, bees: hive {n}" for n in range(9))),
        *chat("b", "We once talked about whether bees would suit a roof like ours"),
        *chat("c", *(f"Invoice {n} is overdue" for n in range(12))),
    ]
    corpus = Corpus("bees", records, [Question("q", "bees", {"a": 1, "b": 1})])

    report = evaluate(Dataset("bees", [corpus], unit="conversation"), embedder=None, k=[1, 2])
    (trial,) = report.trials
    assert {each.ranking for each in trial.outcomes.values()} == {("a", "b")}
    assert [report.score(f"all-evidence@{k}") for k in (1, 2)] == [0, 1]

    (trial,) = evaluate(Dataset("bees", [corpus], unit="conversation"), embedder=None).trials
    assert trial.outcomes["bm25"].ranking == ("a", "b", "c")


def test_an_ablation_equals_a_run_with_that_signal_off():
    settings = Settings(off={Signal.MEANING})
    report = evaluate(TEAM, embedder=MODEL, settings=settings, ablate=True, baselines=False)
    lesser = replace(settings, off={Signal.MEANING, Signal.WORDS})
    alone = evaluate(TEAM, embedder=MODEL, settings=lesser, baselines=False)
    assert set(report.ablations) == set(Signal) - {Signal.MEANING}
    assert rankings(report, "without-words") == rankings(alone)
    assert any(rankings(report, name) != rankings(report) for name in report.ablations.values())


def test_a_negative_is_answered_as_by_a_store_that_never_had_the_evidence():
    gone = {"wifi": {"d1"}, "ferry": {"c1", "c2"}, "db": {"a1", "a2"}}
    with Memory(":memory:", embedder=MODEL) as memory:
        memory.add_many(RECORDS)
        before = memory.records()
        for question in without_evidence(memory, CORPUS, QUESTIONS):
            fresh = memory.for_tenant(question.id)
            fresh.add_many([each for each in RECORDS if each["id"] not in gone[question.id]])
            ours, theirs = (each.search(question.text, now=NOW) for each in (memory, fresh))
            assert memory.records() == fresh.records()
            assert ours.confidence == pytest.approx(theirs.confidence)
            del gone[question.id]
        assert memory.records() == before
    assert not gone


def test_abstention_uses_the_categories_that_the_data_set_names():
    dataset = replace(TEAM, abstention_categories=frozenset({"lookup"}))
    report = evaluate(dataset, embedder=MODEL, abstention=True)
    assert [trial.question.id for trial in report.trials if trial.negative] == ["wifi", "ferry"]
    assert report.auroc() == 1


def test_a_named_model_embeds_each_text_once_across_runs():
    seen = []
    for _ in range(2):
        evaluate(TEAM, embedder=Embedder("counted", counting(seen)))
    assert len(seen) == len(set(seen)) > len(RECORDS)


def test_a_bare_function_is_not_trusted_to_be_the_same_next_time():
    seen = []
    for _ in range(2):
        evaluate(TEAM, embedder=counting(seen))
    assert seen.count(RECORDS[0]["text"]) == 2


def test_questions_go_to_the_query_function_even_if_a_record_has_their_text():
    asked = []
    corpus = Corpus("c", [{"id": "x", "text": "wifi"}], [Question("q", "wifi", {"x": 1})])
    evaluate(Dataset("d", [corpus]), embedder=Embedder("two-sided", embed, counting(asked)))
    assert "wifi" in asked


def test_an_unusable_cache_folder_is_reported(vector_folder):
    vector_folder.write_text("a file")
    (note,) = evaluate(TEAM, embedder=MODEL).notes
    assert "RECALLPLAN_CACHE" in note


def test_latency_leaves_out_embedding_for_every_system(monkeypatch):
    seen = []
    for module in (runner.__name__, "retrieval.evaluation.cached_model"):
        monkeypatch.setattr(f"{module}.perf_counter", lambda: len(seen))  # only embedding counts
    report = evaluate(TEAM, embedder=counting(seen))
    assert {report.latency(100, system=name) for name in report.systems} == {0}


def test_a_skipped_baseline_is_stated(monkeypatch):
    assert "Skipped vectors: there is no embedder" in str(evaluate(TEAM, embedder=None))
    monkeypatch.setitem(sys.modules, "rank_bm25", None)
    report = evaluate(TEAM, embedder=MODEL)
    assert report.systems == ["recallplan", "vectors"]
    assert str(report).count("pip install 'recallplan[eval]'") == 2


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"k": []}, {"mode": "fast"}, {"metric": "recall@7"}, {"settings": {}}]
)
def test_a_bad_option_fails_before_anything_is_embedded(options):
    seen = []
    with pytest.raises(InputError, match=next(iter(options))):
        evaluate(TEAM, embedder=counting(seen), **options)
    assert not seen


def test_a_bad_record_is_named_by_its_id():
    corpus = replace(CORPUS, records=[*RECORDS, {"id": "bad", "text": ""}])
    with pytest.raises(InputError, match="team, record 'bad': text must be"):
        evaluate(Dataset("d", [corpus]), embedder=None)
