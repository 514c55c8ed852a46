"""Tiny invented data sets, in each published layout."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from retrieval.evaluation import Corpus, Dataset, Question

NOW = datetime(2026, 3, 10, tzinfo=UTC)

_TURNS = [
    ("a1", "db", "Ana", "Which database did you settle on for billing?"),
    ("a2", "db", "Bo", "Postgres, after a long week of arguing."),
    ("b1", "pets", "Ana", "My puppy chewed through the sofa again."),
    ("b2", "pets", "Bo", "Buy him a rubber bone."),
    ("c1", "trip", "Ana", "The ferry to Corsica leaves at dawn."),
    ("c2", "trip", "Bo", "Pack a warm jacket."),
    ("d1", None, "Bo", "The wifi password is marmalade."),
]
RECORDS = [
    {"id": id, "thread": thread, "actor": actor, "text": text, "time": f"2026-03-0{day}T10:00Z"}
    for day, (id, thread, actor, text) in enumerate(_TURNS, 1)
]
QUESTIONS = [
    Question("wifi", "What is the wifi password?", {"d1": 1}, "lookup", NOW),
    Question("ferry", "When does the ferry to Corsica leave?", {"c1": 1}, "lookup", NOW),
    Question("db", "Which database was chosen for billing?", {"a1": 1, "a2": 2}, "reply", NOW),
]
CORPUS = Corpus("team", RECORDS, QUESTIONS)
TEAM = Dataset("team", [CORPUS])


def published(name):
    """The path of a real data set under RECALLPLAN_DATA. Skips the test if it is not there."""
    root = os.environ.get("RECALLPLAN_DATA")
    if not root or not Path(root, name).exists():
        pytest.skip(f"RECALLPLAN_DATA has no {name}")
    return Path(root, name)


def write_json(path, value):
    path.write_text(json.dumps(value), "utf-8")
    return path


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def write_jsonl(folder, records=RECORDS, questions=None):
    if questions is None:
        questions = [{"id": q.id, "text": q.text, "relevant": q.relevant} for q in QUESTIONS]
    write_lines(folder / "records.jsonl", records)
    return write_lines(folder / "questions.jsonl", questions)


def write_beir(folder):
    documents = [
        {"_id": "d1", "title": "Otters", "text": "They hold hands asleep.", "metadata": {"x": 1}},
        {"_id": 2, "title": " ", "text": "Basalt is volcanic rock."},
        {"_id": "d3", "title": "Only a title", "text": ""},
        {"_id": "d4", "title": "", "text": ""},
    ]
    queries = [
        {"_id": "q1", "text": "How do otters sleep?", "metadata": {"type": "bridge"}},
        {"_id": "q2", "text": "What is basalt?"},
        {"_id": "q3", "text": "Is anything relevant?"},
    ]
    write_lines(folder / "corpus.jsonl", documents)
    write_lines(folder / "queries.jsonl", queries)
    (folder / "qrels").mkdir()
    header = "query-id\tcorpus-id\tscore\n"
    (folder / "qrels/test.tsv").write_text(f"{header}q1\td1\t2\nq1\td4\t1\nq1\t2\t0\nq3\td1\t-1\n")
    (folder / "qrels/dev.tsv").write_text(f"{header}q2\t2\t1.0\t\n")
    return folder


def locomo_conversation(name):
    picture = {"blip_caption": "a red kayak", "query": "SECRET", "img_url": ["SECRET"]}
    return {
        "sample_id": name,
        "conversation": {
            "speaker_a": "Ida",
            "session_1_date_time": "12:05 am on 8 May, 2023",
            "session_1": [
                {"speaker": "Ida", "dia_id": "D1:1", "text": "Look what I bought!", **picture},
                {"speaker": "Raj", "dia_id": "D1:2", "text": "Take it to the lake."},
            ],
            "session_2_date_time": "1:56 pm on 20 June, 2023",
            "session_2": [{"speaker": "Raj", "dia_id": "D2:1", "text": "I started cello lessons."}],
            "session_3_date_time": "9:00 am on 1 July, 2023",
        },
        "session_summary": {"session_1_summary": "SECRET"},
        "observation": {"session_1_observation": "SECRET"},
        "qa": [
            {"question": "What did Ida buy?", "evidence": ["D1:1", "D9:9"], "category": 4},
            {"question": "What did Raj buy?", "evidence": ["D1:1"], "category": 5},
            {"question": "Who is older?", "evidence": ["D1:1; D1:2"], "category": 3},
            {"question": "Any hobbies?", "evidence": ["D1:1", "D2:1"], "category": 1},
        ],
    }


def longmemeval_question(id):
    def chat(*texts):
        return [{"role": "user", "content": text, "has_answer": True} for text in texts]

    bees = chat("I keep bees on the roof.", " ", "My bees swarmed.")
    return {
        "question_id": id,
        "question_type": "multi-session",
        "question": "What do I know about my bees?",
        "question_date": "2023/03/01 (Wed) 23:48",
        "answer": "SECRET",
        "answer_session_ids": ["answer_1", "answer_2"],
        "haystack_session_ids": ["answer_1", "other", "answer_2", "other"],
        "haystack_dates": [f"2023/03/0{day} (Wed) 10:00" for day in (1, 2, 3, 4)],
        "haystack_sessions": [bees, chat("Fix my SQL."), chat("Honey is ready."), chat("Thanks.")],
    }
