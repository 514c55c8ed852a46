import argparse
from pathlib import Path

from bench.compare.systems.ours import model
from retrieval import Cache, Memory
from retrieval.evaluation import Dataset, read_locomo

THRESHOLDS = (0.85, 0.9, 0.95, 0.98)


def written_questions(threshold: float) -> str:
    """How many paraphrases, and how many look-alikes, get the first question's response."""
    lines = Path(__file__).with_name("questions.txt").read_text().splitlines()
    triples = [line.split(" | ") for line in lines if not line.startswith("#")]
    hits = [0, 0]
    cache = Cache(semantic=threshold)
    with Memory(":memory:", embedder=model().embedder, cache=cache) as memory:
        memory.add_many({"text": "Hello", "actor": actor} for actor in ("Ann", "Bo", "Bob"))
        for first, *others in triples:
            for column, other in enumerate(others):
                cache.clear()
                memory.search(first, now="2026-03-10")
                hits[column] += memory.search(other, now="2026-03-10").cache == "semantic"
    return " | ".join(f"{count} of {len(triples)}" for count in hits)


def published_questions(dataset: Dataset, threshold: float) -> str:
    """Ask every question in turn. A hit is false if the response was made for other evidence."""
    hits = false_hits = 0
    for corpus in dataset.corpora:
        with Memory(
            ":memory:", embedder=model().embedder, cache=Cache(semantic=threshold)
        ) as memory:
            memory.add_many(corpus.records)
            made_for: dict[object, set[str]] = {}
            for question in corpus.questions:
                response = memory.search(question.text, now=question.now)
                # A cached response keeps its passes, and so the queries that it was made for.
                evidence = made_for.setdefault(response.passes, set(question.relevant))
                if response.cache == "semantic":
                    hits += 1
                    false_hits += evidence.isdisjoint(question.relevant)
    return f"{hits} of {len(dataset.questions):,} | {false_hits}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.semantic")
    parser.add_argument("data", type=Path, help="holds locomo/locomo10.json")
    dataset = read_locomo(parser.parse_args().data / "locomo" / "locomo10.json")
    print("| cosine | paraphrases hit | look-alikes hit | LoCoMo questions hit | of those, false |")
    print("| --- | --- | --- | --- | --- |")
    for threshold in THRESHOLDS:
        written, published = written_questions(threshold), published_questions(dataset, threshold)
        print(f"| {threshold} | {written} | {published} |")


if __name__ == "__main__":
    main()
