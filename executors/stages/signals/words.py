"""The question's words."""

from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal


def measure(candidates: Candidates) -> Features:
    return {"words": candidates.words}


def _matching_words(candidates: Candidates, at: int) -> str | None:
    held = zip(candidates.reading.spellings, candidates.held[:, at].tolist(), strict=True)
    words = [word if share == 1 else f"{word} (reworded)" for word, share in held if share]
    return f"words: {', '.join(dict.fromkeys(words))}" if words else None


SIGNAL = RankingSignal(
    "words", measure, [Feature("words", "BM25, as a share of the best", _matching_words, 1e-12)]
)
