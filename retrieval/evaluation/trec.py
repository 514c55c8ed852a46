"""Runs and judgements in the formats that trec_eval and ir-measures read."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from retrieval.evaluation.trials import Trial

_UNSAFE = re.compile(r"[\s%]")


def run_lines(trials: Iterable[Trial], system: str) -> Iterator[str]:
    for trial in trials:
        ranking = trial.outcomes[system].ranking
        for rank, id in enumerate(ranking, 1):
            # These tools sort by score and break ties by id, so only this keeps the order given.
            score = len(ranking) + 1 - rank
            yield f"{_token(trial.question.id)} Q0 {_token(id)} {rank} {score} {system}\n"


def qrels_lines(trials: Iterable[Trial]) -> Iterator[str]:
    for trial in trials:
        for id, grade in trial.question.relevant.items():
            yield f"{_token(trial.question.id)} 0 {_token(id)} {grade}\n"


def _token(id: str) -> str:
    """Columns end at white space, so that is percent-encoded."""
    return _UNSAFE.sub(lambda found: quote(found[0]), id)
