"""Figures and views of a report whose trials are given."""

import json
import sys
from dataclasses import replace

import pytest

from planner.classes import QuestionClass
from retrieval import Coverage, InputError
from retrieval.evaluation import Question, Report
from retrieval.evaluation.results import Conditions
from retrieval.evaluation.text import table
from retrieval.evaluation.trials import SystemResult, Trial, Verdict

LONG = "a category with a very long name, $\\bad$ markup and an \x1b[31m escape " * 2


def verdict(coverage, confidence, rounds=1):
    return Verdict(QuestionClass.DIRECT, Coverage(coverage), confidence, rounds, None)


def trial(id, split, category, ours, theirs, said, negative=None):
    return Trial(
        question=Question(id, LONG, {"a": 1, "b": 1}, category),
        corpus=split,
        split=split,
        outcomes={
            "recallplan": SystemResult(tuple(ours), float(id), said),
            "bm25": SystemResult(tuple(theirs), 1),
            "without-hops": SystemResult((), 1, said),
        },
        negative=negative,
    )


REPORT = Report(
    Conditions(
        dataset="made up",
        unit="record",
        left_out={"odd questions": 2},
        store="SQLite file",
        embedder=None,
        settings="",
        mode="auto",
        cutoffs=(1, 2),
        metric="recall@2",
        baselines=("bm25",),
        ablations=("hops",),
        notes=(),
    ),
    (
        trial("1", "tuning", "x", "ab", "xy", verdict("direct", 0.9), verdict("none", 0.1)),
        trial("2", "tuning", LONG, "xa", "ab", verdict("direct", 0.4), verdict("partial", 0.5)),
        trial("3", "held out", "x", "xy", "ab", verdict("none", 0.1, rounds=3)),
        trial("4", "held out", None, "ba", "ab", verdict("direct", 0.8)),
    ),
)


def test_figures_of_the_whole_and_of_groups():
    assert (REPORT.score(), REPORT.score("mrr"), REPORT.score(system="bm25")) == (
        0.625,
        0.625,
        0.75,
    )
    assert (REPORT.latency(), REPORT.rounds, REPORT.auroc()) == (2.5, 1.5, 0.75)
    assert {name: part.score() for name, part in REPORT.by("split").items()} == {
        "held out": 0.5,
        "tuning": 0.75,
    }
    assert [len(part.trials) for part in REPORT.by("category").values()] == [1, 2]


def test_losses_are_counted_and_listed_largest_first():
    gap = REPORT.compare("bm25")
    assert (gap.mean, gap.better, gap.worse) == (-0.125, 1, 2)
    assert [each.question.id for each in REPORT.worse_than("bm25")] == ["3", "2"]


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda: REPORT.score("recall@10"), "one of recall@1, recall@2"),
        (lambda: REPORT.compare("hybrid"), "one of recallplan, bm25, without-hops"),
        (lambda: REPORT.by("colour"), "one of split"),
        (lambda: REPORT.by("split")["held out"].auroc(), "no AUROC"),
    ],
)
def test_what_was_not_measured_is_refused(ask, cause):
    with pytest.raises(InputError, match=cause):
        ask()


def test_json_holds_coverage_ablation_and_abstention():
    values = json.loads(json.dumps(REPORT.to_dict(), allow_nan=False))
    assert values["coverage"]["direct"] == pytest.approx(
        {"questions": 3, "any_evidence": 1, "all_evidence": 2 / 3}
    )
    assert values["coverage"]["partial"]["any_evidence"] is None
    assert values["ablation"]["hops"]["worth"]["recall@2"]["mean"] == 0.625
    assert values["by_split"]["tuning"]["abstention"]["unanswerable"] == {
        "direct": 0,
        "partial": 1,
        "indirect": 0,
        "none": 1,
    }
    assert values["by_split"]["held out"]["abstention"] is None
    assert values["worse_than"] == {"bm25": ["3", "2"], "without-hops": []}


def test_text_fits_80_columns_and_ends_with_the_headline():
    lines = str(REPORT).splitlines()
    assert max(map(len, lines)) <= 80
    assert all(line.isprintable() for line in lines)
    assert lines[-1] == "recall@2: 0.625"
    assert ["held", "out", "0.500", "1.000"] in [line.split() for line in lines]


def test_a_table_shows_markup_as_text_and_aligns_wide_characters():
    rows = [["[bold]a[/] :smile:", "1"], ["日本語", "22"]]

    assert table("[red]T", ["", "[n]"], rows).splitlines() == [
        "[red]T",
        "                    [n]",
        "[bold]a[/] :smile:    1",
        "日本語               22",
    ]


def test_a_table_shortens_its_labels_and_never_its_figures():
    (_, _, row) = table("T", ["", "a", "b"], [["word " * 30, "-0.100 to +0.200", "7"]]).splitlines()

    assert len(row) == 80
    assert row.endswith("…  -0.100 to +0.200  7")


def test_degraded_searches_do_not_pass_for_poor_ranking():
    failed = replace(verdict("none", 0), degraded="the vector pass timed out")
    report = replace(REPORT, trials=(trial("1", "s", None, "", "a", verdict("none", 0), failed),))
    assert "Degraded searches: 1; the first: the vector pass timed out" in str(report)


def test_saving_writes_runs_judgements_and_a_chart(tmp_path):
    folder = tmp_path / "new" / "results"
    assert REPORT.save(folder) == []
    assert (folder / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "run-bm25.trec").read_text().startswith("1 Q0 x 1 2 bm25\n1 Q0 y 2 1 bm25\n")
    assert (folder / "qrels.trec").read_text().startswith("1 0 a 1\n")
    assert json.loads((folder / "report.json").read_text())["questions"] == 4


def test_without_matplotlib_the_rest_is_saved(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    (note,) = REPORT.save(tmp_path)
    assert "pip install 'recallplan[eval]'" in note
    assert (tmp_path / "run-without-hops.trec").exists()
