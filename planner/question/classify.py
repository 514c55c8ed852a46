"""Sorts a question into classes with a table of word-level rules."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from planner.classes import QuestionClass
from planner.question.wording import trigger_words, wording


class Order(StrEnum):
    NEWEST = "newest"
    OLDEST = "oldest"


class Cue(NamedTuple):
    """Words that are evidence for a class, with a strength from 0 to 1."""

    question_class: QuestionClass
    strength: float
    words: str
    order: Order | None = None


@dataclass(frozen=True, slots=True)
class Classification:
    main: QuestionClass
    classes: tuple[QuestionClass, ...]  # every class that fired, strongest first
    confidence: float
    cues: tuple[Cue, ...]


class _Rule(NamedTuple):
    question_class: QuestionClass
    strength: float
    pattern: re.Pattern[str]
    order: Order | None
    triggers: set[str]  # the pattern cannot match without one of these words


def _rule(name: str, strength: float, pattern: str, order: Order | None = None) -> _Rule:
    return _Rule(QuestionClass(name), strength, wording(pattern), order, trigger_words(pattern))


_AUXILIARY = "(?:do|does|did|has|have|had|are|were)"
_COMPARATIVE = (
    "(?:better|worse|more|less|fewer|first|earlier|later|older|younger|faster|slower|cheaper"
    "|larger|bigger|smaller|longer|shorter|higher|lower|closer|newer)"
)
_NOT_A_LINK = (
    "(?!(?:name|order|total|list|kind|type|sort|number|date|place|rest|end|start|status|point) )"
)

_RELATIONS = "manager|boss|owner|employer|author|founder|landlord|doctor|lawyer|supplier"

_RULES = (
    _rule("aggregation", 0.95, "how many times|how often|how frequently|number of times"),
    _rule("aggregation", 0.9, "(?:every|each) time|all the times|in total|total number|altogether"),
    _rule("aggregation", 0.9, "^(?:list|show|find|give me|show me) (?:all|every|everything)|count"),
    _rule("aggregation", 0.7, "how many(?! (?:minutes|hours|days|weeks|months|years) )"),
    _rule("comparison", 0.95, "vs|versus|compare|compared|comparison|differences? between"),
    _rule("comparison", 0.7, "^_ or (?!_ [^ ])_"),
    _rule("comparison", 0.8, "differs? from|in common|both|the same|pros and cons"),
    _rule("comparison", 0.85, f"{_COMPARATIVE} (?:_ ){{1,12}}or|or (?:_ ){{1,8}}{_COMPARATIVE}"),
    _rule("comparison", 0.8, f"^(?:is|was|are|were|does|did) (?:_ ){{1,8}}{_COMPARATIVE} than"),
    _rule("multi_hop", 0.85, "the _ (?:who|whose)|the (?:person|one|team|company) that"),
    _rule("multi_hop", 0.85, "_'s _'s|of (?:_ ){1,6}_'s _"),
    _rule(
        "multi_hop",
        0.8,
        f"(?:does|did|is|was|of) the {_NOT_A_LINK}_ (?:of|behind) (?:the )?+_ (?!of )_",
    ),
    _rule("multi_hop", 0.7, f"_'s (?:{_RELATIONS}) _|(?:my|our) (?:{_RELATIONS})'s"),
    _rule("multi_hop", 0.6, "the _ (?:that|which|where) _"),
    _rule("temporal", 0.85, "latest|newest|most recent|most recently|last time", Order.NEWEST),
    _rule(
        "temporal",
        0.85,
        "(?:did|have|has) _ last|(?:is|was) (?:the|our|my) last(?! name)",
        Order.NEWEST,
    ),
    _rule("temporal", 0.85, "(?:last|previous|latest) (?:conversation|chat|session)", Order.NEWEST),
    _rule("temporal", 0.8, "earliest|first time|(?:did|have|has) _ first", Order.OLDEST),
    _rule("temporal", 0.75, "^when|how long|(?:what|which) (?:day|date|month|year|time)"),
    _rule("temporal", 0.6, "recently|lately|currently|these days|how many (?:days|weeks|months)"),
    _rule("family", 0.75, f"(?:what|which) (?:_ )?(?:[^ ]{{2,}}[^ su']s|people) {_AUXILIARY}"),
    _rule("family", 0.75, "(?:kinds|types|sorts|examples|ways) of|what are some|alternatives"),
    _rule("family", 0.7, "^list|(?:what|which) (?:other|else)|(?:what|where) (?:has|have) _ _"),
)

_RULES_BY_TRIGGER = {
    word: [number for number, rule in enumerate(_RULES) if word in rule.triggers]
    for word in set().union(*(rule.triggers for rule in _RULES))
}
_PRECEDENCE = {question_class: rank for rank, question_class in enumerate(QuestionClass)}
# No rule fired, which is weaker evidence than a rule that did.
_DIRECT = Classification(QuestionClass.DIRECT, (QuestionClass.DIRECT,), 0.7, ())
_RIVAL_PENALTY = 0.3  # the share of its confidence that a class loses to a certain rival


def classify(line: str, other_cues: Iterable[Cue] = ()) -> Classification:
    """Apply the rules to a `line_of` words. `other_cues` are those from dates, names and models."""
    triggered: set[int] = set()
    for numbers in filter(None, map(_RULES_BY_TRIGGER.get, line.split(" "))):
        triggered.update(numbers)
    cues = []
    for number in sorted(triggered):
        question_class, strength, pattern, order, _ = _RULES[number]
        if match := pattern.search(line):
            cues.append(Cue(question_class, strength, match[1], order))
    cues += other_cues
    if not cues:
        return _DIRECT
    if len(cues) == 1:  # common, and needs no weighing
        main, strength, _, _ = cues[0]
        return Classification(main, (main,), float(strength), tuple(cues))
    cues.sort(key=lambda cue: (-cue.strength, _PRECEDENCE[cue.question_class]))
    strengths: dict[QuestionClass, float] = {}
    for cue in cues:
        strengths.setdefault(cue.question_class, cue.strength)
    best, rival, *_ = *strengths.values(), 0
    confidence = round(best * (1 - _RIVAL_PENALTY * rival), 2)
    return Classification(cues[0].question_class, tuple(strengths), confidence, tuple(cues))
