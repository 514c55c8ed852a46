"""`evaluate`: one call that runs every system on the same questions."""

import os
import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from planner.checks import check_count, refusal
from planner.request import MAX_K, Mode, Request
from planner.settings import Settings
from planner.weights import Signal
from retrieval.embedding.models import DEFAULT_MODEL, EmbedderLike, Model
from retrieval.evaluation.baselines import skipped_baselines
from retrieval.evaluation.cached_model import CachedModel, default_cache_folder
from retrieval.evaluation.datasets import Dataset
from retrieval.evaluation.metrics import check_metric
from retrieval.evaluation.report import Report
from retrieval.evaluation.results import Conditions
from retrieval.evaluation.runner import TrialRunner
from retrieval.evaluation.trials import OURS, ablated
from retrieval.files.batches import Progress

DEFAULT_CUTOFFS = (5, 10)
_USUAL_CUTOFF = 10
_IN_MEMORY = "SQLite in memory"


def evaluate(
    dataset: Dataset,
    *,
    store: Any = ":memory:",
    embedder: EmbedderLike = DEFAULT_MODEL,
    settings: Settings | None = None,
    k: int | Sequence[int] = DEFAULT_CUTOFFS,
    mode: Mode | str | None = None,
    metric: str | None = None,
    baselines: bool = True,
    ablate: bool = False,
    abstention: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Store each corpus in a new tenant of `store`, ask its questions, and drop the tenant.

    `k` gives the cutoffs, and `metric` the one by which systems are compared. `progress` is called
    with a description, the steps done and the steps in all. docs/evaluation.md has the methods.
    """
    if not isinstance(dataset, Dataset):
        raise refusal("dataset", "a Dataset, such as read_locomo(path) returns", dataset)
    if not isinstance(settings, Settings | None):
        raise refusal("settings", "a Settings", settings)
    settings = settings or Settings()
    cutoffs = read_cutoffs(k)
    mode = Request("?", mode=mode).mode  # checked now, and not after a corpus is embedded
    usual = _USUAL_CUTOFF if _USUAL_CUTOFF in cutoffs else cutoffs[-1]
    metric = check_metric(metric or f"{dataset.measure}@{usual}", cutoffs)
    signals = tuple(filter(settings.uses, Signal)) if ablate else ()

    with TemporaryDirectory(prefix="recallplan-") as scratch:
        model, notes = _cached(Model.of(embedder), Path(scratch))
        if signals and _store_kind(store) == _IN_MEMORY:
            store = Path(scratch, "store.db")  # each ablation opens the same records anew
        runner = TrialRunner(
            dataset=dataset,
            store=store,
            model=model,
            settings=settings,
            k=cutoffs[-1],
            mode=mode,
            baselines=baselines,
            ablations=signals,
            abstention=abstention,
            started=datetime.now(UTC),
            progress=progress or (lambda *_: None),
        )
        trials = [
            t for corpus in dataset.corpora if corpus.questions for t in runner.trials(corpus)
        ]

    if baselines:
        notes += [f"Skipped {name}: {why}" for name, why in skipped_baselines(model).items()]
    if abstention and not any(trial.negative for trial in trials):
        notes.append("Skipped abstention: no question is of a category that it uses")
    ours = {OURS, *map(ablated, signals)}
    conditions = Conditions(
        dataset=dataset.name,
        unit=dataset.unit,
        left_out=dict(dataset.left_out),
        store=_store_kind(store),
        embedder=model.name if model else None,
        settings=settings.digest,
        mode=mode,
        cutoffs=cutoffs,
        metric=metric,
        baselines=tuple(name for name in trials[0].outcomes if name not in ours),
        ablations=signals,
        notes=tuple(notes),
    )
    return Report(conditions, tuple(trials))


def read_cutoffs(k: int | Sequence[int]) -> tuple[int, ...]:
    given = k if isinstance(k, Sequence) and k else [k]
    return tuple(sorted({check_count("k", each, MAX_K) for each in given}))


def _store_kind(store: object) -> str:
    if not isinstance(store, str | os.PathLike) or "://" in os.fspath(store):
        return "MongoDB"
    return _IN_MEMORY if os.fspath(store) == ":memory:" else "SQLite file"


def _cached(model: Model | None, scratch: Path) -> tuple[CachedModel | None, list[str]]:
    """The model wrapped in a vector cache, and a note if the cache folder cannot be used."""
    if model is None:
        return None, []
    folder = default_cache_folder() if CachedModel.is_identifiable(model) else scratch
    try:
        return CachedModel(model, folder), []
    except (OSError, sqlite3.Error) as error:
        note = f"Vectors were not kept in {folder} ({error}): set RECALLPLAN_CACHE to a folder"
        return CachedModel(model, scratch), [note]
