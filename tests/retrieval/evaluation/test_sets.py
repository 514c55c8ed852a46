"""The evaluation sets that the repository holds."""

import re

import pytest

from retrieval.evaluation import read_jsonl
from tests.test_examples import ROOT

SETS = ROOT / "bench/sets"


@pytest.mark.parametrize("name", ["commits", "tickets", "notes"])
def test_a_set_reads_whole_and_is_as_its_page_says(name):
    dataset = read_jsonl(SETS / name)
    (corpus,) = dataset.corpora

    stated = re.search(rf"\| `{name}` \| (\d+) \| (\d+) \|", (SETS / "README.md").read_text())

    assert (len(corpus.records), len(corpus.questions)) == tuple(map(int, stated.groups()))
    assert not dataset.left_out
    assert all(question.category and question.now for question in corpus.questions)
