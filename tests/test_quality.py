"""Floors under search quality, on tuning data. RECALLPLAN_DATA names the folder of the sets."""

import os
from pathlib import Path

import pytest

from retrieval import Settings
from retrieval.evaluation import evaluate, read_beir, read_jsonl, read_locomo

# Each floor is about one point under the measured figure.
CONVERSATION_FLOOR = 0.81
ASSISTANT_FLOOR = 0.89
HOP_FLOOR = 0.96
ABSTENTION_FLOOR = 0.84


def data(name):
    path = Path(os.environ.get("RECALLPLAN_DATA", "")) / name
    if not path.exists():
        pytest.skip(f"set RECALLPLAN_DATA to a folder that holds {name}")
    return path


def test_conversations():
    dataset = read_locomo(data("locomo/locomo10.json")).select(only=["conv-26", "conv-49"])

    report = evaluate(dataset, baselines=False, abstention=True)
    weakened = evaluate(dataset, baselines=False, settings=Settings(off={"neighbours"}))

    assert report.score("recall@10") >= CONVERSATION_FLOOR > weakened.score("recall@10")
    assert report.auroc() >= ABSTENTION_FLOOR


def test_assistant_chats_by_text_alone():
    dataset = read_jsonl(data("assistant/questions.jsonl")).select(only=["t1", "t3", "t4"])

    report = evaluate(dataset, embedder=None, baselines=False)
    weakened = evaluate(dataset, embedder=None, baselines=False, settings=Settings(off={"roles"}))

    assert report.score("recall@10") >= ASSISTANT_FLOOR > weakened.score("recall@10")


def test_hops_by_text_alone():
    dataset = read_beir(data("2wiki")).select(limit=200)

    report = evaluate(dataset, embedder=None, baselines=False)

    assert report.score("recall@5") >= HOP_FLOOR
