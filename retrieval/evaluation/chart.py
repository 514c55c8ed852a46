"""A report as a picture. Importing this module needs matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from retrieval.evaluation.results import Results, rivals
from retrieval.evaluation.text import clipped, groups
from retrieval.evaluation.trials import OURS

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
_COLOURS = {OURS: "#0072b2", "bm25": "#e69f00", "vectors": "#cc79a7", "hybrid": "#009e73"}
_MOST_GROUPS = 16


def draw(report: Results) -> Figure:
    """Scores by group, beside the paired differences if there is anything to compare with."""
    parts = list(groups(report, "split", "category"))[:_MOST_GROUPS]
    others = rivals(report)
    inches = max(0.17 * len(parts) * (len(report.systems) + 1), 0.25 * len(others), 1.5)
    # A bare Figure needs no display, and leaves pyplot's global state alone.
    figure = Figure(figsize=(11 if others else 7, inches + 1.5), dpi=130, layout="constrained")
    panels = figure.subplots(1, 2 if others else 1, squeeze=False)[0]
    _scores(panels[0], report, parts)
    if others:
        _differences(panels[1], report, others)
    for axes in panels:
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    title = f"{report.conditions.dataset}, embedder {report.conditions.embedder or 'none'}"
    figure.suptitle(title, parse_math=False)
    figure.legend(loc="outside lower left", ncols=len(report.systems), frameon=False)
    return figure


def _scores(axes: Axes, report: Results, parts: list[tuple[str, Results]]) -> None:
    rows, height = np.arange(len(parts)), 1 / (len(report.systems) + 1)
    for index, system in enumerate(report.systems):
        scores = [part.score(system=system) for _, part in parts]
        bars = axes.barh(
            rows + index * height, scores, height, color=_COLOURS[system], label=system
        )
        axes.bar_label(bars, fmt="%.3f", padding=2, fontsize=8)
    labels = [f"{clipped(label, 40)}\nn = {len(part.trials):,}" for label, part in parts]
    axes.set_yticks(rows + height * (len(report.systems) - 1) / 2, labels, parse_math=False)
    axes.set(xlim=(0, 1.1), xlabel=report.conditions.metric)


def _differences(axes: Axes, report: Results, others: list[str]) -> None:
    for row, name in enumerate(others):
        gap, colour = report.compare(name), _COLOURS.get(name, "#555555")
        axes.hlines(row, gap.low, gap.high, color=colour)
        axes.plot(gap.mean, row, "o", color=colour, markersize=4)
    axes.axvline(0, color="#999999", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(others)), others)
    axes.set(
        ylim=(-0.5, len(others) - 0.5),
        xlabel=f"{report.conditions.metric} of recallplan minus each, with 95% interval",
    )
