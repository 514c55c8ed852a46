"""Who said it: the asker, an assistant, a tool or someone else.

An assistant writes most of a chat's words, but what is true of the user is in the user's own.
"""

from executors.arrays import Mask
from executors.candidates import Candidates
from executors.stages.signals.base import Feature, Features, RankingSignal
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
    if reading.speakers and reading.voice is Voice.ASKER:
        features["other_person"] = by_someone_else(candidates) & ~candidates.by_assistant
    return features


def by_someone_else(candidates: Candidates) -> Mask:
    """A record with no actor may be anyone's, and one that speaks of the asker is about them."""
    reading = candidates.reading
    concerned = candidates.involving(reading.speakers) | candidates.involved
    return (candidates.codes("actor") > 0) & ~concerned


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
        Feature(
            "other_person", 'the question says "I", and it is by and about others', weight=-2.0
        ),
    ],
)
