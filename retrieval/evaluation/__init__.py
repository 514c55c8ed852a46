"""Measure how much of the evidence a search finds, beside baselines. See docs/evaluation.md."""

from retrieval.evaluation.datasets import Corpus, Dataset, Question
from retrieval.evaluation.experiment import evaluate
from retrieval.evaluation.readers.beir import read_beir
from retrieval.evaluation.readers.jsonl import read_jsonl
from retrieval.evaluation.readers.locomo import read_locomo
from retrieval.evaluation.readers.longmemeval import read_longmemeval
from retrieval.evaluation.report import Report

__all__ = [
    "Corpus",
    "Dataset",
    "Question",
    "Report",
    "evaluate",
    "read_beir",
    "read_jsonl",
    "read_locomo",
    "read_longmemeval",
]
