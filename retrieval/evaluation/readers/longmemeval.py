"""LongMemEval (Wu et al. 2025): each question comes with its own history of assistant chats."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xxhash

from planner.errors import InputError
from retrieval.evaluation.datasets import Corpus, Dataset, Question
from retrieval.evaluation.readers.parsing import (
    expect,
    label,
    read_json_list,
    read_stamp,
    required,
)
from retrieval.files.lines import located

_TIME_LAYOUT = "%Y/%m/%d (%a) %H:%M"
_HAYSTACK = ("haystack_session_ids", "haystack_dates", "haystack_sessions")


def read_longmemeval(path: str | os.PathLike[str]) -> Dataset:
    """Read a .json or .json.gz file: a corpus for each question, and a record for each message.

    The evidence is whole conversations. Abstention questions have none, and are left out as in
    the authors' retrieval scores.
    """
    corpora = []
    left_out: Counter[str] = Counter()
    for number, entry in enumerate(read_json_list(Path(path)), 1):
        with located(f"{path}, question {number}"):
            id = label(required(entry, "question_id", object), "question_id")
            if id.endswith("_abs"):
                left_out["abstention questions"] += 1
            else:
                corpora.append(Corpus(id, tuple(_messages(entry)), (_question(id, entry),)))
    return Dataset("LongMemEval", tuple(corpora), unit="thread", left_out=dict(left_out))


def _question(id: str, entry: object) -> Question:
    return Question(
        id,
        required(entry, "question", str),
        {_thread(session): 1 for session in required(entry, "answer_session_ids", list)},
        required(entry, "question_type", str),
        read_stamp(required(entry, "question_date", str), _TIME_LAYOUT, "question_date"),
    )


def _messages(entry: object) -> Iterator[dict[str, Any]]:
    columns = [required(entry, name, list) for name in _HAYSTACK]
    if len(set(map(len, columns))) > 1:
        raise InputError(f"{', '.join(_HAYSTACK)} differ in length")
    counts: Counter[str] = Counter()  # a history may hold one session twice
    for session, date, messages in zip(*columns, strict=True):
        thread, time = _thread(session), read_stamp(date, _TIME_LAYOUT, "a session's date")
        for message in expect(messages, list, "a session"):
            text, actor = required(message, "content", str), required(message, "role", str)
            if text.strip():
                counts[thread] += 1
                id = f"{thread}-{counts[thread]:03}"
                yield {"id": id, "text": text, "actor": actor, "thread": thread, "time": time}


def _thread(session: object) -> str:
    # The published ids give the evidence away: they begin with "answer_".
    return xxhash.xxh3_64_hexdigest(label(session, "a session's id").encode())
