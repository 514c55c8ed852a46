"""The names that the graph links to those in the question.

A linked name stands in for the name in the question, at a discount: what Ana said of a subject
comes before what her friend did.
"""

import re
from collections.abc import Collection

import numpy as np

from executors.arrays import Floats, Mask
from executors.candidates import Candidates
from executors.stages.signals.actors import worth_of_speaker
from executors.stages.signals.base import Feature, Features, RankingSignal
from executors.stores.rows import Row
from planner.question.expansion import MEASURES
from planner.text.tokenizer import terms

_NAME = r"\b(?!(?:The|My|Our|A|An|This|That|I)\b)[A-Z]\w*+"
_OWNED_WORTH = 1.5  # paths from the asker have half their strength
# "My project's ship date" is answered by "ships on 3 August", which does not say "date".
_ANSWER_KINDS = MEASURES | frozenset(terms("date day time month year name place location status"))


def measure(candidates: Candidates) -> Features:
    return {"associated": _earned(candidates).max(axis=0)} if candidates.linked else {}


def is_associated(candidates: Candidates, at: int) -> bool:
    """Whether only a link ties the candidate to the names in the question."""
    if not any(linked[at] for linked in candidates.linked) or candidates.involved[at]:
        return False
    sources = {tuple(terms(way.source)) for way in candidates.reading.associations} - {()}
    return not (candidates.find(list(sources))[:, at] >= 0).any()


def _earned(candidates: Candidates) -> Floats:
    """A line for each association: what the name in the question would earn, times its strength."""
    plan, ways = candidates.plan, candidates.reading.associations
    weights = plan.settings.weights
    as_actor = worth_of_speaker(candidates)
    worths = np.array(
        [[as_actor if plan.catalog.actors_named(w.source) else weights.name] for w in ways]
    )
    if owned := next((way.owned for way in ways if way.owned), None):
        # It has to outdo rivals that match the question's noun in both word and meaning.
        as_owned = _OWNED_WORTH * (weights.words + weights.meaning)
        from_asker = [bool(way.owned) for way in ways]
        worths = worths + as_owned * np.outer(from_asker, _may_be(candidates, owned))
    return np.asarray(np.array(candidates.linked) * ~candidates.involved * worths)


def _may_be(candidates: Candidates, owned: str) -> Mask:
    """Which candidates could be about the thing that the question calls "my project".

    A candidate qualifies if it has half of the question's other words, by weight. But if an
    unlinked one qualifies and says "my project" or just "the project", it is the better answer,
    and no candidate is marked.
    """
    noun, asked = owned.split()[-1], candidates.reading.terms
    has_noun = candidates.held[np.isin(asked, terms(noun))].any(axis=0)
    rest = candidates.importance * ~np.isin(asked, terms(owned))
    if (telling := rest * [term not in _ANSWER_KINDS for term in asked]).any():
        rest = telling
    fits = np.asarray(rest @ candidates.held >= rest.sum() / 2 if rest.any() else has_noun)
    rivals = np.flatnonzero(fits & has_noun & ~np.any(candidates.linked, axis=0)).tolist()
    askers = candidates.plan.catalog.askers(candidates.plan.request.asker)
    all_others = all(_names_another(candidates.record(at), noun, askers) for at in rivals)
    return fits if all_others else np.zeros_like(fits)


def _names_another(record: Row, noun: str, askers: Collection[str]) -> bool:
    """As "the Cobalt project" and "project Cobalt" do, unless the asker calls it "my"."""
    word, is_askers = f"(?i:{re.escape(noun)})", record.actor is None or record.actor in askers
    if is_askers and re.search(rf"\b[Mm]y (?:\w+ )?{word}", record.text):
        return False
    return bool(re.search(rf"{_NAME} {word}|{word} {_NAME}", record.text))


def _path(candidates: Candidates, at: int) -> str:
    return f"linked: {candidates.reading.associations[_earned(candidates)[:, at].argmax()]}"


SIGNAL = RankingSignal(
    "hops",
    measure,
    [Feature("associated", "the log-odds of the name that it is linked to", _path, 1e-12, 0.85)],
)
