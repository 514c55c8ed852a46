"""Made-up records and questions, so that timing the parts needs no data set and no model."""

import numpy as np
import xxhash

from bench.chatlog import Sources
from executors.vectors import Vectors, unit_rows

# One for each class of question.
QUESTIONS = {
    "direct": "what is the password for the billing database",
    "temporal": "what did we decide about the deploy last Friday",
    "scoped": "what did Ana say about the invoice in May 2023",
    "comparison": "compare Postgres and DynamoDB for billing",
    "family": "which queues have we tried",
    "multi_hop": "where does the owner of the billing service live",
    "aggregation": "how many times did we discuss the outage",
}

_SPEAKERS = ("Ana", "Bo", "Chidi", "Dara")
_DIMENSIONS = 384
_WORDS = 5000
_TURN_WORDS = 20
_COMMON = "the we it to a and I was for of".split()
_TOPICS = (
    "billing deploy database invoice queue service outage owner password Postgres DynamoDB".split()
)


def embed(texts: list[str]) -> Vectors:
    """A random direction for each text, and always the same one."""
    seeds = (xxhash.xxh3_64_intdigest(text.encode()) for text in texts)
    rows = [np.random.default_rng(seed).standard_normal(_DIMENSIONS) for seed in seeds]
    return unit_rows(np.array(rows, np.float32))


def sources(turns: int) -> Sources:
    """Turns whose words follow Zipf's law, as real words do."""
    vocabulary = [*_COMMON, *_TOPICS, *(f"word{number}" for number in range(_WORDS))]
    odds = 1 / np.arange(1, len(vocabulary) + 1)
    drawn = np.random.default_rng(0).choice(vocabulary, (turns, _TURN_WORDS), p=odds / odds.sum())
    texts = [" ".join(words) for words in drawn]
    return Sources(texts, embed(texts), [_SPEAKERS[n % len(_SPEAKERS)] for n in range(turns)])
