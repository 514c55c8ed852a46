"""Writes a response out for a person, 80 columns wide."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from unicodedata import east_asian_width

from executors.response import Hit, PassTrace, Response, StepTrace

_WIDTH = 80
_PAD = "\0"  # which no printable text has
_PASSAGE_SHOWN = 300  # characters
# Control characters, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would act on."""
    return " ".join(without_controls(text).split())


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}..."


def without_controls(text: str) -> str:
    """Tabs and line breaks stay."""
    return _UNPRINTABLE.sub("", text)


def explain(response: Response, reading: Sequence[str]) -> str:
    rejections = Counter((each.reason, each.constraint) for each in response.rejected)
    lines = [
        *map(wrapped, reading),
        *_passes(response.passes),
        *map(_step, response.steps),
        *(wrapped(f"rejected {n} ({why}): {rule}") for (why, rule), n in rejections.items()),
        *_findings(response, reasons=True),
    ]
    return "\n".join(lines)


def summarise(response: Response) -> str:
    """The hits and the verdict, without the account of how they were found."""
    return "\n".join(_findings(response, reasons=False))


def _findings(response: Response, *, reasons: bool) -> Iterator[str]:
    for step in response.relaxations:
        yield wrapped(f"relaxed: {step.before} -> {step.after}")
    for note in response.notes:
        yield wrapped(f"note: {note}")
    if response.degraded:
        yield wrapped(f"degraded: {response.degraded}")
    cached = f", cache {response.cache}" * reasons
    yield f"coverage: {response.coverage} (confidence {response.confidence:.2f}){cached}"
    for rank, hit in enumerate(response.hits, 1):
        yield wrapped(f"{rank}. {hit.score:.2f} {_heading(hit)}", " " * (rank < 10))
        shown = hit.passage[:_PASSAGE_SHOWN] + "..." * (len(hit.passage) > _PASSAGE_SHOWN)
        yield wrapped(shown, "    ")
        if reasons:
            yield wrapped(f"why: {'; '.join(hit.why)}", "    ")


def _passes(passes: Sequence[PassTrace]) -> Iterator[str]:
    for number, members in groupby(passes, key=lambda each: each.round):
        traces = list(members)
        paths = ", ".join(dict.fromkeys(each.path for each in traces if each.path))
        yield f"round {number}" + f" ({paths})" * bool(paths)
        for each in traces:
            subject = f" {each.query!r}" * (
                bool(each.query) and each.purpose != "relaxation"
            ) + f" if {each.filter}" * bool(each.filter)
            result = f"failed: {each.error}" if each.error else each.found
            yield wrapped(f"{each.purpose}: {each.kind}{subject} -> {result}", "  ")


def _step(step: StepTrace) -> str:
    failed = f"failed, so {step.outcome}: {step.error}"
    return wrapped(
        f"{step.name} ({step.elapsed_ms:.0f} ms): {failed if step.error else step.outcome}"
    )


def _heading(hit: Hit) -> str:
    parts = (
        hit.time and hit.time.strftime("%Y-%m-%d %H:%M UTC"),
        hit.actor,
        hit.title,
        f"id {hit.id}",
        hit.relaxed and "relaxed",
        hit.superseded and "superseded",
    )
    return " | ".join(str(part) for part in parts if part)


def wrapped(text: str, indent: str = "") -> str:
    plain = printable(text)
    # textwrap counts characters, so a wide one is padded. A line may end between the two.
    padded = "".join(_PAD * (east_asian_width(each) in ("W", "F")) + each for each in plain)
    return textwrap.fill(
        padded,
        _WIDTH - (padded != plain),
        initial_indent=indent,
        subsequent_indent=" " * max(len(indent), 4),
        break_on_hyphens=False,
    ).replace(_PAD, "")
