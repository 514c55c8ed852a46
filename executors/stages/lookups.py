"""The coverage that a look-up is sure of, such as an id, "PR 412" or "last commit".

Confidence is fitted on whole questions, and rests on cosines that so few words cannot give.
"""

from executors.candidates import Candidates
from executors.response import Coverage
from executors.stages.coverage import Evidence, coverage_level
from executors.stages.ordering import beside_event, needed_share
from planner.text.analysis import only_asks

_TERSE = 3  # words of the topic, at most
_ALL = 0.999
_CERTAIN = 0.9


def with_floor(evidence: Evidence, candidates: Candidates, at: int, *, capped: bool) -> Evidence:
    """`evidence`, raised to what the best candidate is sure of. If `capped`, not to direct."""
    if evidence.coverage is Coverage.DIRECT:
        return evidence
    calibration, level = candidates.plan.settings.calibration, _assured(candidates, at)
    if level is Coverage.DIRECT and capped:
        level = Coverage.PARTIAL
    floor = {
        Coverage.DIRECT: max(_CERTAIN, calibration.direct),
        Coverage.PARTIAL: calibration.partial,
        Coverage.INDIRECT: calibration.indirect,
    }.get(level, 0)
    if floor <= evidence.confidence:
        return evidence
    return evidence._replace(confidence=floor, coverage=coverage_level(floor, calibration))


def rests_on_a_guess(candidates: Candidates) -> bool:
    """Whether a word was respelt, or nothing was found beside the event that was asked about."""
    lacks_side = candidates.reading.beside is not None and not beside_event(candidates)
    return lacks_side or bool(candidates.plan.respellings)


def _assured(candidates: Candidates, at: int) -> Coverage:
    reading, pool = candidates.reading, candidates.pool
    if candidates.row_list[at] in pool.with_asked_id():
        return Coverage.DIRECT if candidates.share[at] > _ALL else Coverage.PARTIAL
    if reading.beside and beside_event(candidates):
        return Coverage.PARTIAL
    words = set(reading.spellings)
    is_terse = not reading.is_question and len(words) <= _TERSE
    is_picked = reading.lists_kinds or reading.order or reading.identifiers
    if not (is_terse or is_picked or reading.vague) or not candidates.in_scope[at]:
        return Coverage.NONE
    if reading.vague:
        return Coverage.PARTIAL if reading.actors and not reading.windows else Coverage.NONE
    if reading.lists_kinds and candidates.record(at).kind in reading.kinds:
        in_time = not reading.windows or candidates.during(reading.windows)[at]
        by_them = not reading.actors or candidates.record(at).actor in reading.actors
        return Coverage.DIRECT if in_time and by_them else Coverage.INDIRECT
    if not words or only_asks(candidates.record(at).text):
        return Coverage.NONE
    if needed_share(candidates)[at] > _ALL:
        return Coverage.DIRECT if is_terse and reading.identifiers else Coverage.PARTIAL
    held = zip(reading.terms, reading.spellings, candidates.held[:, at].tolist(), strict=True)
    lacking = {term: word for term, word, share in held if not share}
    named = {*reading.identifiers, *(term for name in reading.names for term in name)}
    has_half = is_terse and 2 * len(set(lacking.values())) <= len(words)
    is_near = (has_half or reading.identifiers) and named.isdisjoint(lacking)
    if (
        is_near
        and reading.codes.stand_ins
        and lacking.keys().isdisjoint(dict(reading.codes.stand_ins))
    ):
        return Coverage.PARTIAL  # it is the very item, as in "what did PR 412 change?"
    return Coverage.INDIRECT if is_near else Coverage.NONE
