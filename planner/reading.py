"""Reads a question: its class, its topic, and the people, times and sides that it names."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from planner.catalog import Catalog
from planner.classify import Classification, Cue, Order, QuestionClass, classify
from planner.dating import SPEECH_VERBS, dates_conversation, time_phrases
from planner.english import BASE_FORMS, word_set
from planner.facets import comparison_sides, subquestions
from planner.request import Request
from planner.scope import Mention, find_mentions
from planner.settings import Settings, Signal
from planner.text import Word, identifier, terms, token_terms, words
from planner.window import Window

# Words that frame a question and say nothing of what it is about.
_FRAMING = SPEECH_VERBS | word_set("""
    happen happened happening remember remind recall know please many kind kinds type types sort
    sorts thing things likely recently lately currently
""")
# Words that only name their class. They are dropped where they made a rule fire.
_CLASS_WORDS = word_set("""
    times time often frequently number every total altogether list show find give everything count
    vs versus compare compared comparison difference differences differ differs common pros cons
    latest newest recent last earliest first long day date month year examples ways days
""")
# Any record of a conversation may answer these, so alone they make no topic.
_VAGUE = frozenset(terms("decide agree ask note log go work get new news update"))
_PAST = word_set("did was were had ago")
_ASKS_WHEN = re.compile(r"when|how long|(?:what|which) (?:day|date|month|year|time)")


@dataclass(frozen=True, slots=True)
class Facet:
    """One side of a comparison, or one part of a compound question."""

    label: str
    query: str
    terms: tuple[str, ...]
    actors: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    classification: Classification
    topic: str  # the question without the names and dates that became signals
    terms: tuple[str, ...]
    spellings: tuple[str, ...]  # each term as the question wrote it
    vague: bool  # no topic: whatever fits the time and the people answers
    identifiers: tuple[str, ...]
    actors: tuple[str, ...]
    threads: tuple[str, ...]
    kinds: tuple[str, ...]
    windows: tuple[Window, ...]
    dates_conversation: bool
    order: Order | None
    asks_when: bool
    asks_present: bool
    facets: tuple[Facet, ...]

    def is_a(self, question_class: QuestionClass) -> bool:
        return question_class in self.classification.classes


def read(request: Request, catalog: Catalog, settings: Settings) -> Reading:
    question = request.question
    all_words = words(question)
    mentions = find_mentions(all_words, catalog) if settings.uses(Signal.ACTORS) else []
    named = {at for mention in mentions for at in range(mention.first, mention.last + 1)}
    phrases = [
        phrase
        for phrase in (time_phrases(request) if settings.uses(Signal.WINDOWS) else ())
        if not any(all_words[at].end == phrase.end for at in named)  # "a note from April"
    ]
    dated = {
        at
        for phrase in phrases
        for at, word in enumerate(all_words)
        if word.start < phrase.end and phrase.start < word.end
    }
    classification = classify(
        [word for at, word in enumerate(all_words) if at not in dated],
        [
            *(Cue(QuestionClass.TEMPORAL, 0.9, question[p.start : p.end]) for p in phrases),
            *(Cue(QuestionClass.SCOPED, 0.65, ", ".join(m.values)) for m in mentions),
        ],
    )
    cue_words = {word for cue in classification.cues for word in cue.words.split()}
    ignored = _FRAMING | (_CLASS_WORDS & cue_words)
    kept = [word for at, word in enumerate(all_words) if at not in named and at not in dated]
    spelt = _spelt_terms(kept, ignored)
    vague = _VAGUE.issuperset(spelt)
    if not vague:
        # A year may be in a record's words ("the 1998 film") and not in its time.
        spelt |= _spelt_terms([all_words[at] for at in sorted(dated) if _is_year(all_words[at])])
    elif not (spelt or phrases or mentions or classification.cues):
        spelt = _spelt_terms(kept)
    order = next((cue.order for cue in classification.cues if cue.order), None)
    return Reading(
        classification=classification,
        topic=_without(question, [all_words[at] for at in sorted(named | dated)]) or question,
        terms=tuple(spelt),
        spellings=tuple(spelt.values()),
        vague=vague and bool(phrases or mentions or order),
        identifiers=tuple(code for word in kept if (code := identifier(word.folded)) in spelt),
        actors=_values(mentions, "actor"),
        threads=_values(mentions, "thread"),
        kinds=_values(mentions, "kind"),
        windows=tuple(phrase.window for phrase in phrases),
        dates_conversation=bool(phrases)
        and all(
            dates_conversation(phrase, all_words, request.now)
            or (vague and not mentions and not _is_ahead(phrase.window, request))
            for phrase in phrases
        ),
        order=order,
        asks_when=any(_ASKS_WHEN.fullmatch(cue.words) for cue in classification.cues),
        asks_present=not phrases and _PAST.isdisjoint(word.bare for word in all_words),
        facets=_facets(question, classification, catalog, spelt)
        if settings.uses(Signal.FACETS)
        else (),
    )


def _spelt_terms(source: Sequence[Word], ignored: Collection[str] = ()) -> dict[str, str]:
    return {
        term: word.raw
        for word in source
        if BASE_FORMS.get(word.bare, word.bare) not in ignored
        for term in token_terms(word.folded)
    }


def _without(text: str, dropped: Sequence[Word]) -> str:
    starts = (0, *(word.end for word in dropped))
    ends = (*(word.start for word in dropped), len(text))
    rest = " ".join("".join(text[a:b] for a, b in zip(starts, ends, strict=True)).split())
    return re.sub(r"[ ,]+(?=[?.!,]|$)", "", rest) if any(map(str.isalnum, rest)) else ""


def _values(mentions: Sequence[Mention], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(v for m in mentions if m.field == field for v in m.values))


def _is_year(word: Word) -> bool:
    return len(word.folded) == 4 and word.folded.isdigit()


def _is_ahead(window: Window, request: Request) -> bool:
    return bool(request.now and window.since and window.since > request.now)


def _facets(
    question: str, classification: Classification, catalog: Catalog, topic: Collection[str]
) -> tuple[Facet, ...]:
    compares = QuestionClass.COMPARISON in classification.classes
    facets = []
    for label in (compares and comparison_sides(question)) or subquestions(question):
        side = words(label)
        actors = _values(find_mentions(side, catalog), "actor")
        spelt = {term: raw for term, raw in _spelt_terms(side).items() if term in topic}
        if spelt or actors:
            facets.append(
                Facet(label, " ".join(dict.fromkeys(spelt.values())), tuple(spelt), actors)
            )
    return tuple(facets) if len(facets) > 1 else ()
