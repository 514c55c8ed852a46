"""Who said it: the asker, an assistant, a tool or someone else.

An assistant writes most of a chat's words, but what is true of the user is in the user's own.
"""

from executors.arrays import Mask
from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal
from executors.stages.subjects import about_someone_else
from planner.question.voice import Voice


def measure(candidates: Candidates) -> Features:
    reading, roles = candidates.reading, candidates.plan.catalog.roles
    features: Features = {}
    if roles.assistants and set(roles.assistants).isdisjoint(reading.actors):
        if reading.voice is Voice.ASSISTANT:
            features["asked_of_assistant"] = candidates.by_assistant
        elif reading.voice is not Voice.BOTH:
            features["assistant"] = candidates.by_assistant
    if machines := [each for each in roles.machines if each not in reading.actors]:
        features["machine"] = candidates.labelled("actor", machines)
    if reading.voice is Voice.ASKER:
        by_another = _by_another_person(candidates) | candidates.of_other_viewer
        features["other_person"] = by_another | about_someone_else(candidates)
    return features


def is_anothers(candidates: Candidates, features: Features, at: int) -> bool:
    """Whether the question says "I" or "you", and the candidate is someone else's word or fact."""
    if "asked_of_assistant" in features:
        return not features["asked_of_assistant"][at]
    if "other_person" not in features:
        return False
    return bool(
        features["other_person"][at] or ("assistant" in features and features["assistant"][at])
    )


def _by_another_person(candidates: Candidates) -> Mask:
    """A record with no actor may be anyone's, and one that speaks of the asker is about them."""
    speakers, roles = candidates.reading.speakers, candidates.plan.catalog.roles
    cast = candidates.labelled("actor", (*speakers, *roles.assistants, *roles.machines))
    others = (candidates.codes("actor") > 0) & ~cast & bool(speakers)
    return (
        others & ~candidates.involving(speakers) & ~candidates.involved if others.any() else others
    )


SIGNAL = RankingSignal(
    "roles",
    measure,
    [
        Feature("assistant", 'an assistant said it, and the question is not about "you"'),
        Feature(
            "asked_of_assistant",
            'an assistant said it, and the question is about "you"',
            "by the assistant",
        ),
        Feature("machine", "it is a system prompt or a tool's output", weight=-1.0),
        Feature("other_person", 'the question says "I", and it is about someone else', weight=-2.0),
    ],
)
