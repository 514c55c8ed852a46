"""Makes questions unanswerable, to test and calibrate `confidence` and `coverage`."""

from collections.abc import Generator, Iterable

from retrieval.evaluation.datasets import Corpus, Dataset, EvidenceUnit, Question
from retrieval.memory import Memory


def abstention_questions(dataset: Dataset, corpus: Corpus) -> list[Question]:
    """The questions of `corpus` that the removal of their evidence should leave unanswerable."""
    wanted = dataset.abstention_categories
    return [each for each in corpus.questions if wanted is None or each.category in wanted]


def without_evidence(
    memory: Memory, corpus: Corpus, questions: Iterable[Question], *, unit: EvidenceUnit = "record"
) -> Generator[Question, None, None]:
    """Yield each question while `memory`, which holds `corpus`, lacks its evidence.

    Whole threads are removed, since the turns around an answer repeat it. They are deleted rather
    than filtered out, so that they leave no trace in the term statistics. Questions with the same
    threads are yielded together, and the records are restored afterwards, or on `close`.
    """
    groups: dict[tuple[int, ...], list[Question]] = {}
    for question in questions:
        groups.setdefault(_places(corpus, question, unit), []).append(question)
    for places, group in groups.items():
        removed = [corpus.records[place] for place in places]
        if removed:
            memory.delete(where={"id": {"$in": [record["id"] for record in removed]}})
        try:
            yield from group
        finally:
            memory.add_many(removed)


def _places(corpus: Corpus, question: Question, unit: EvidenceUnit) -> tuple[int, ...]:
    """Where the evidence and the rest of its threads are among the records."""
    field = "id" if unit == "record" else "thread"
    evidence = [record for record in corpus.records if record.get(field) in question.relevant]
    ids = {record["id"] for record in evidence}
    threads = {record.get("thread") for record in evidence} - {None}
    return tuple(
        place
        for place, record in enumerate(corpus.records)
        if record["id"] in ids or record.get("thread") in threads
    )
