"""The tuning data: a few sets for each shape of memory."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from executors.stages.signals.priors import SIGNAL as PRIORS
from planner.text.passages import embedding_inputs
from retrieval.evaluation import Corpus, Dataset, read_beir, read_jsonl, read_locomo
from retrieval.evaluation.cached_model import CachedModel

_OWN_SETS = Path(__file__).parents[1] / "sets"


class TuningSet(NamedTuple):
    name: str
    shape: str  # the sets of one shape are left out of the fitting together
    dataset: Dataset
    metric: str
    share: float  # of the loss, against that of the other sets
    unjudged: Sequence[str] = ()  # features about which its labels say nothing
    calibrates: bool = True  # whether deleting its evidence leaves a question with no answer


def tuning_sets(folder: Path, model: CachedModel) -> list[TuningSet]:
    chats = read_locomo(folder / "locomo" / "locomo10.json")
    chats = replace(chats, corpora=[each for each in chats.corpora if each.split == "tuning"])
    assistant, meetings = (
        read_jsonl(folder / x / "questions.jsonl") for x in ("assistant", "qmsum")
    )
    priors = [feature.name for feature in PRIORS.features]
    # A meeting's evidence is every turn of a span, whoever speaks and whatever they say.
    of_one_turn = ("actor", "speaker", "actor_in_group", "first_mention", *priors)
    sets = [
        TuningSet("locomo", "conversations", chats, "recall@10", 1.0),
        TuningSet("assistant", "assistant chats", assistant, "recall@10", 0.7),
        TuningSet("qmsum", "meetings", meetings, "ndcg@10", 0.5, of_one_turn, calibrates=False),
    ]
    for name in ("2wiki", "hotpotqa"):
        titled = read_beir(folder / name)
        untitled = replace(titled, corpora=[_untitled(each, model) for each in titled.corpora])
        sets.append(TuningSet(name, "documents", titled, "recall@5", 0.3))
        sets.append(
            TuningSet(f"{name}, untitled", "documents", untitled, "recall@5", 0.3, calibrates=False)
        )
    for name in ("commits", "tickets", "notes"):
        own = read_jsonl(_OWN_SETS / name / "questions.jsonl")
        sets.append(TuningSet(name, name, own, "recall@5", 0.1))
    return sets


def _untitled(corpus: Corpus, model: CachedModel) -> Corpus:
    """Each title becomes its text's first line, as in notes that people keep."""
    openings = [embedding_inputs(r["text"], r.get("title"))[0] for r in corpus.records]
    records = [
        {**r, "text": f"{r.get('title')}.\n{r['text']}", "title": None, "vector": vector}
        for r, vector in zip(corpus.records, model.documents(openings), strict=True)
    ]
    return replace(corpus, records=records)
