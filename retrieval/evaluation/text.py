"""A report as plain text that fits a terminal of 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence

from executors.printing import printable
from executors.response import Coverage
from retrieval.evaluation.inference import Difference
from retrieval.evaluation.results import Grouping, Results, abstention, coverage_levels

_LOSSES_SHOWN = 5
_DIFFERENCE = ("95% interval", "better", "worse")
WIDTH = 80


def render(report: Results) -> str:
    sections = (
        _conditions(report),
        _systems(report),
        _our_groups(report),
        _baseline_groups(report),
        _differences(report),
        _losses(report),
        _ablation(report),
        _coverage(report),
        _abstention(report),
        "\n".join(map(paragraph, report.notes)),
        f"{report.conditions.metric}: {figure(report.score())}",
    )
    return "\n\n".join(filter(None, sections))


def groups(report: Results, *groupings: Grouping) -> Iterator[tuple[str, Results]]:
    """The whole report and then its parts, labelled. A part that equals the whole is skipped."""
    yield "all", report
    for grouping in groupings:
        for name, part in report.by(grouping).items():
            if len(part.trials) < len(report.trials):
                yield name if grouping == "split" else f"{grouping} {printable(name)}", part


def _conditions(report: Results) -> str:
    given, corpora = report.conditions, len(report.by("corpus"))
    lines = [
        f"{given.dataset}: questions {len(report.trials):,}, corpora {corpora:,}, "
        f"evidence counted in {given.unit}s",
        f"{given.store}, embedder {given.embedder or 'none'}, mode {given.mode}, "
        f"k = {given.cutoffs[-1]}",
    ]
    if given.left_out:
        counts = "; ".join(f"{count:,} {why}" for why, count in given.left_out.items())
        lines.append(f"Left out on reading: {counts}")
    return "\n".join(map(paragraph, lines))


def _systems(report: Results) -> str:
    systems = report.systems
    rows = [
        *([m, *(figure(report.score(m, system=s)) for s in systems)] for m in report.metrics),
        *([f"p{p} ms", *(f"{report.latency(p, system=s):.1f}" for s in systems)] for p in (50, 95)),
        ["rounds", f"{report.rounds:.2f}", *["1.00"] * len(report.conditions.baselines)],
    ]
    return table("Means, and latency without embedding the question", ["", *systems], rows)


def _our_groups(report: Results) -> str:
    k = report.conditions.metric.partition("@")[2] or report.conditions.cutoffs[-1]
    metrics = (f"recall@{k}", f"all-evidence@{k}", f"ndcg@{k}", "mrr")
    rows = [
        [
            label,
            str(len(part.trials)),
            *(figure(part.score(metric)) for metric in metrics),
            f"{part.latency():.1f}",
            f"{part.rounds:.2f}",
        ]
        for label, part in groups(report, "split", "category", "class")
    ]
    header = ["", "n", "recall", "all-ev", "ndcg", "mrr", "p50 ms", "rounds"]
    counted = "conversations" if report.conditions.unit == "conversation" else "hits"
    return table(f"recallplan by group, at {k} {counted}", header, rows) if len(rows) > 1 else ""


def _baseline_groups(report: Results) -> str:
    rows = [
        [label, *(figure(part.score(system=name)) for name in report.systems)]
        for label, part in groups(report, "split", "category", "class")
    ]
    if len(rows) == 1 or not report.conditions.baselines:
        return ""
    return table(f"{report.conditions.metric} by group", ["", *report.systems], rows)


def _differences(report: Results) -> str:
    rows = [
        [name if part is report else f"  {label}", *_difference(part.compare(name))]
        for name in report.conditions.baselines
        for label, part in groups(report, "split")
    ]
    title = f"{report.conditions.metric} of recallplan minus each baseline, paired by question"
    return table(title, ["", "difference", *_DIFFERENCE], rows) if rows else ""


def _losses(report: Results) -> str:
    rival = max(report.conditions.baselines, key=lambda s: report.score(system=s), default=None)
    if rival is None or not (losses := report.worse_than(rival)):
        return ""
    metric, shown = report.conditions.metric, losses[:_LOSSES_SHOWN]
    lines = [
        f"{trial.score(metric):.2f} < {trial.score(metric, rival):.2f}  "
        f"{printable(trial.question.id)}  {printable(trial.question.text)}"
        for trial in shown
    ]
    title = (
        f"Worse than {rival}, the best baseline ({len(shown)} of {len(losses)}; all in the JSON)"
    )
    return "\n".join(clipped(line, WIDTH) for line in (title, *lines))


def _ablation(report: Results) -> str:
    worths = {signal: report.compare(name) for signal, name in report.ablations.items()}
    rows = [
        [signal, figure(report.score(system=report.ablations[signal])), *_difference(worth)]
        for signal, worth in sorted(worths.items(), key=lambda each: -each[1].mean)
    ]
    title = f"{report.conditions.metric} without each signal, and what having it is worth"
    return table(title, ["", "without", "worth", *_DIFFERENCE], rows) if rows else ""


def _coverage(report: Results) -> str:
    rows = [
        [level, str(got["questions"]), figure(got["any_evidence"]), figure(got["all_evidence"])]
        for level, got in coverage_levels(report).items()
    ]
    title = "Coverage levels, and how often the hits held the evidence"
    return table(title, ["", "n", "any of it", "all of it"], rows)


def _abstention(report: Results) -> str:
    rows = []
    for label, part in groups(report, "split"):
        if found := abstention(part):
            rows.append([label, str(found["questions"]), figure(found["auroc"]), *[""] * 4])
            for side in ("answerable", "unanswerable"):
                rows.append([f"  {side}", "", "", *map(str, found[side].values())])
    title = "Abstention: AUROC of confidence, and the coverage levels given"
    return table(title, ["", "n", "auroc", *Coverage], rows) if rows else ""


def _difference(gap: Difference) -> list[str]:
    return [
        f"{gap.mean:+.3f}",
        f"{gap.low:+.3f} to {gap.high:+.3f}",
        *map(str, (gap.better, gap.worse)),
    ]


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is left-aligned and shortened to fit. The others are right-aligned."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    figures = (Column(justify="right", no_wrap=True) for _ in header[1:])
    grid = Table.grid(Column(), *figures, padding=(0, 2))
    for row in (header, *rows):
        grid.add_row(*(Text(cell, no_wrap=True) for cell in row))  # a Text is not read as markup
    lines = Console(width=WIDTH, legacy_windows=False).render_lines(grid)
    body = ("".join(segment.text for segment in line).rstrip() for line in lines)
    return "\n".join([paragraph(title), *body])


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False)


def clipped(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 3]}..."


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
