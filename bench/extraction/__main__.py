import argparse
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from retrieval import Memory
from retrieval.evaluation import Corpus, Question, read_beir
from retrieval.evaluation.inference import paired_difference
from retrieval.evaluation.metrics import recall

MODES = ("direct", "auto")
K = 10


def untitled_notes(
    corpus: Corpus, questions: Sequence[Question], size: int
) -> list[dict[str, Any]]:
    """The questions' evidence, and then the corpus's first other passages, up to `size` in all."""
    evidence = {id for question in questions for id in question.relevant}
    kept = sorted(corpus.records, key=lambda record: record["id"] not in evidence)
    fields = ("id", "text", "time")
    return [{name: record[name] for name in fields} for record in kept[: max(size, len(evidence))]]


def recalls(memory: Memory, questions: Sequence[Question], mode: str) -> list[float]:
    responses = memory.search_many([question.text for question in questions], k=K, mode=mode)
    return [
        recall([hit.id for hit in response.hits], question.relevant, K)
        for question, response in zip(questions, responses, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.extraction")
    parser.add_argument("data", type=Path, help="a multi-hop set in the BEIR layout")
    parser.add_argument("--questions", type=int, default=200, help="how many to ask")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first")
    parser.add_argument("--notes", type=int, default=1000, help="how many passages to store")
    options = parser.parse_args()
    (corpus,) = read_beir(options.data).corpora
    questions = corpus.questions[options.skip :][: options.questions]
    with Memory(":memory:", embedder=None) as memory:
        memory.add_many(untitled_notes(corpus, questions, options.notes))
        before = {mode: recalls(memory, questions, mode) for mode in MODES}
        notes, edges = memory.graph.extract(), len(memory.graph.edges())
        after = {mode: recalls(memory, questions, mode) for mode in MODES}
    print(f"Recall@{K} of {len(questions)} questions on {notes:,} notes, with {edges:,} edges\n")
    print("| `mode` | without | with | gain (95% interval) | questions better, worse |")
    print("| --- | --- | --- | --- | --- |")
    for mode in MODES:
        gain = paired_difference(after[mode], before[mode])
        print(
            f"| `{mode}` | {mean(before[mode]):.3f} | {mean(after[mode]):.3f} "
            f"| {gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}) "
            f"| {gain.better}, {gain.worse} |"
        )


if __name__ == "__main__":
    main()
