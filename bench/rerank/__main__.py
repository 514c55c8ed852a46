import argparse
from pathlib import Path

from bench.rerank.cost import cost
from bench.rerank.quality import compare
from bench.rerank.samples import conversations, documents
from bench.rerank.scores import Variant

_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5, 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.rerank", description="Measure the cross-encoder's gain and cost."
    )
    parser.add_argument("data", type=Path, help="holds locomo/locomo10.json, 2wiki/ and hotpotqa/")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--cost", action="store_true", help="measure only the cost")
    only.add_argument("--tune", action="store_true", help="try other weights on the tuning data")
    arguments = parser.parse_args()
    data = arguments.data
    if arguments.tune:
        variants = [Variant(weight) for weight in _WEIGHTS]
        chats = conversations(data, "tuning", 150)
        print(compare(chats, variants, abstention=True), flush=True)
        few = chats.select(only=["conv-26", "conv-41"])
        print(compare(few, [Variant(), Variant(reads_labels=False)], abstention=False), flush=True)
        for name in ("2wiki", "hotpotqa"):
            print(compare(documents(data, name, 20), variants, abstention=False), flush=True)
        return
    if not arguments.cost:
        held_out = conversations(data, "held out", 300)
        print(compare(held_out, [Variant(), Variant(1)], abstention=True), flush=True)
    print(cost(conversations(data, "tuning", None).corpora[0]))


if __name__ == "__main__":
    main()
