"""Recall against latency, a point for each system."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from bench.compare.results import OURS, Timing


def draw(timings: Sequence[Timing], recall: str, title: str) -> Figure:
    """`recall` names the figure of each timing to plot."""
    figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    axes = figure.subplots()
    for each in timings:
        colour, height = "#0072b2" if each.subject == OURS else "#555555", each.figures[recall]
        axes.plot([each.p50_ms, each.p95_ms], [height] * 2, "-|", color=colour, linewidth=1)
        axes.plot(each.p50_ms, height, "o", color=colour, markersize=8)
        axes.annotate(
            f"{each.subject}\n{height:.3f}, {each.p50_ms:.1f} ms",
            (each.p50_ms, height),
            xytext=(-4, 8),
            textcoords="offset points",
            color=colour,
            fontsize=9,
        )
    axes.margins(x=0.15, y=0.25)
    axes.set_xlim(left=0)
    axes.set(title=title, xlabel="ms a search: p50, with a line to p95", ylabel=recall)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#eeeeee")
    return figure
