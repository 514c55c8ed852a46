"""Measure how much of the evidence a search finds, beside baselines. See docs/evaluation.md."""

from retrieval.evaluation.datasets import Corpus, Dataset, Question
from retrieval.evaluation.readers.beir import read_beir
from retrieval.evaluation.readers.jsonl import read_jsonl
from retrieval.evaluation.readers.locomo import read_locomo
from retrieval.evaluation.readers.longmemeval import read_longmemeval

__all__ = [
    "Corpus",
    "Dataset",
    "Question",
    "read_beir",
    "read_jsonl",
    "read_locomo",
    "read_longmemeval",
]
