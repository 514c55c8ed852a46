"""Latency and recall on LoCoMo, beside LanceDB, Chroma and a LangChain ensemble."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import fmean

from bench.compare.chart import draw
from bench.compare.processes import footprint
from bench.compare.queries import K, Opener
from bench.compare.results import LANCE, OURS, Result, Target, Timing
from bench.compare.revisions import Revision
from bench.compare.systems import chroma, ensemble, lance, ours
from bench.compare.systems.records import Tenants, spoken
from bench.compare.timing import interleave
from bench.compare.workbench import Conversations, Workbench, scratch
from retrieval.evaluation.metrics import recall

_CHROMA = "Chroma"
_RECALL = f"recall@{K}"
_FOOTPRINT_QUERIES = 200


def measure(bench: Workbench) -> Result:
    locomo = bench.conversations()
    with scratch() as folder, ExitStack() as stack:
        openers = _set_up(locomo, folder, bench.revisions)
        sample = locomo.queries[:_FOOTPRINT_QUERIES]
        # An earlier revision's process would hold today's modules too, so it gets no figure.
        earlier = bench.earlier and bench.earlier.name
        peaks = {name: footprint(each, sample) for name, each in openers.items() if name != earlier}
        systems = {name: stack.enter_context(opener()) for name, opener in openers.items()}
        runs = interleave(systems, locomo.queries, warm_up=locomo.warm_up)
    timings = [
        Timing.of(name, run, peaks.get(name), _recalls(run.answers, locomo))
        for name, run in runs.items()
    ]
    title = f"LoCoMo: {len(locomo.tenants)} conversations, {len(locomo.queries):,} questions"
    draw(timings, _RECALL, title).savefig(bench.out / "recall-latency.png")
    return Result(
        [
            Target(f"p50 / {LANCE}'s", runs[OURS].p50 / runs[LANCE].p50, "at most", 0.33),
            Target(f"p50 / {_CHROMA}'s", runs[OURS].p50 / runs[_CHROMA].p50, "below", 1),
        ],
        timings,
        [
            f"{locomo.description}. Our weights were fitted on the tuning conversations.",
            'The peers index and embed each turn as "speaker: text", with our model, because that '
            "gives them a higher recall than our own vectors do.",
        ],
        bench.ratio_to_earlier(runs),
    )


def _set_up(locomo: Conversations, folder: Path, revisions: list[Revision]) -> dict[str, Opener]:
    openers, theirs = {}, _embedded_with_speakers(locomo)
    for revision in revisions:
        ours.fill(store := folder / f"{revision.name}.db", locomo.tenants, revision)
        openers[revision.name] = ours.prepare(store, locomo.warm_up + locomo.queries, revision)
    lance.fill(folder / "lance", theirs, vector_index=False)
    chroma.fill(folder / "chroma", theirs)
    return openers | {
        LANCE: partial(lance.opened, folder / "lance"),
        _CHROMA: partial(chroma.opened, folder / "chroma"),
        "LangChain ensemble": partial(ensemble.opened, theirs),
    }


def _embedded_with_speakers(locomo: Conversations) -> Tenants:
    tenants = {}
    for name, turns in locomo.tenants.items():
        vectors = ours.model().documents(list(map(spoken, turns)))
        tenants[name] = [{**turn, "vector": v} for turn, v in zip(turns, vectors, strict=True)]
    return tenants


def _recalls(rankings: Sequence[Sequence[str]], locomo: Conversations) -> dict[str, float]:
    """Over all the questions, then for each split."""
    scores = defaultdict(list)
    for ranking, (corpus, question) in zip(rankings, locomo.questions, strict=True):
        for name in (_RECALL, f"{_RECALL}, {corpus.split}"):
            scores[name].append(recall(ranking, question.relevant, K))
    return {name: fmean(scores[name]) for name in sorted(scores)}
