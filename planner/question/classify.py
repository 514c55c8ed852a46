"""Sorts a question into classes with a table of word-level rules."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from planner.classes import QuestionClass
from planner.text.tokenizer import Word


class Order(StrEnum):
    NEWEST = "newest"
    OLDEST = "oldest"


class Cue(NamedTuple):
    """Words that speak for a class, and how strongly, from 0 to 1."""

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


def wording(pattern: str) -> re.Pattern[str]:
    """A pattern of whole words, for a `line_of` them. "_" is any word, and "^" the start."""
    spaced = pattern.replace("_", r"[^ ]+")
    return re.compile(f"^ ({spaced[1:]}) " if spaced.startswith("^") else f" ({spaced}) ")


def line_of(words: Iterable[Word]) -> str:
    return f" {' '.join(word.folded for word in words)} "


def _rule(name: str, strength: float, pattern: str, order: Order | None = None) -> _Rule:
    return _Rule(QuestionClass(name), strength, wording(pattern), order)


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
    _rule("comparison", 0.7, "^_ or (?![^ ]+ [^ ])_"),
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

_SURE_OF_DIRECT = 0.7  # no rule fired, which is weaker evidence than a rule that did
_DOUBT_FROM_RIVAL = 0.3


def classify(words: Sequence[Word], found: Iterable[Cue] = ()) -> Classification:
    """Apply the rules. `found` holds the cues that need more than words: dates and names."""
    line = line_of(words)
    cues = [
        Cue(rule.question_class, rule.strength, match[1], rule.order)
        for rule in _RULES
        if (match := rule.pattern.search(line))
    ]
    precedence = list(QuestionClass)
    ranked = sorted(
        (*cues, *found), key=lambda cue: (-cue.strength, precedence.index(cue.question_class))
    )
    if not ranked:
        return Classification(QuestionClass.DIRECT, (QuestionClass.DIRECT,), _SURE_OF_DIRECT, ())
    main = ranked[0]
    rival = next((cue.strength for cue in ranked if cue.question_class != main.question_class), 0)
    return Classification(
        main.question_class,
        tuple(dict.fromkeys(cue.question_class for cue in ranked)),
        round(main.strength * (1 - _DOUBT_FROM_RIVAL * rival), 2),
        tuple(ranked),
    )
