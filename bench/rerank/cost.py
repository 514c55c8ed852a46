"""Times searches with and without the cross-encoder, in turns."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from bench.rerank.samples import filled, search
from bench.rerank.scores import MODEL
from retrieval.evaluation import Corpus, Question
from retrieval.memory import Memory

_QUESTIONS = 30


def cost(corpus: Corpus) -> str:
    """Of whole searches: each embeds its question and scores its pairs, with no cache."""
    with TemporaryDirectory() as folder:
        store = Path(folder, "store.db")
        filled(corpus, None, store).close()
        with (
            Memory(store, cache=False) as plain,
            Memory(store, cache=False, reranker=MODEL.load()) as reranking,
        ):
            _warm_up, *times = [
                (_milliseconds(plain, question), _milliseconds(reranking, question))
                for question in corpus.questions[: _QUESTIONS + 1]
            ]
    without, with_it = map(median, zip(*times, strict=True))
    return (
        f"a search takes {with_it / without:.0f} times as long: {with_it:.0f} ms against "
        f"{without:.1f} (medians of {len(times)} questions on {corpus.name})"
    )


def _milliseconds(memory: Memory, question: Question) -> float:
    started = perf_counter()
    search(memory, question)
    return (perf_counter() - started) * 1000
