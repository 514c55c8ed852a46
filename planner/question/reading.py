"""Reads a question: its class, its topic, and the people, times and sides that it names."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from planner.catalog import Catalog
from planner.classes import QuestionClass
from planner.question.classify import Classification, Cue, Order, classify, line_of
from planner.question.dating import SPEECH_VERBS, dates_conversation, time_phrases
from planner.question.facets import comparison_sides, subquestions
from planner.question.hints import Hints
from planner.question.links import Association
from planner.question.scope import Mention, find_mentions
from planner.question.timephrases import TimePhrase
from planner.request import Request
from planner.settings import Settings, Signal
from planner.text.analysis import Trait
from planner.text.english import BASE_FORMS, word_set
from planner.text.names import names
from planner.text.tokenizer import Word, identifier, terms, token_terms, words
from planner.window import Window

# Words that frame a question and say nothing of what it is about.
_FRAMING = SPEECH_VERBS | word_set("""
    happen happened happening remind please many thing things likely recently lately currently
    summarize summarise summary recap overview
""")
# These frame it only beside another word: "what type of car", but "my blood type".
_FRAMING_BEFORE = dict.fromkeys(word_set("kind kinds type types sort sorts"), "of") | {"give": "me"}
_FRAMING_AFTER_SUBJECT = word_set("remember recall know")
_SUBJECTS = word_set("i we you anyone")
# Words that only name their class. They are dropped where they made a rule fire.
_CLASS_WORDS = word_set("""
    times time often frequently number every total altogether list show find give everything count
    vs versus compare compared comparison difference differences differ differs common pros cons
    latest newest recent last earliest first long day date month year examples ways days
    previous conversation chat session
""")
# Any record of a conversation may answer these, so beside "what" and a date they make no topic.
_VAGUE = frozenset(terms("decide agree ask note log go work get new news update"))
_ASKING = word_set("what which who whom whose where when why how did does do name")
_PAST = word_set("did was were had ago")
_ANSWER_TYPES = (
    (Trait.TELLS_TIME, re.compile(r"^when\b|\bhow long\b|\bwh\w+ (?:day|date|month|year)\b", re.I)),
    (Trait.TELLS_NUMBER, re.compile(r"\bhow (?:many|much|old|far)\b", re.I)),
    (Trait.TELLS_NAME, re.compile(r"^(?:who|where|which)\b|\b(?:names?|called)\b", re.I)),
)
_NAME_SIGN = re.compile(r"(?!I\b)[^a-z ,'?]")  # worth a closer look
_GAP_BEFORE_STOP = re.compile(r"[ ,](?=[?.!,])")
_OWN_PRONOUNS = {"he": "I", "she": "I", "him": "me", "his": "my", "her": "my"}
_PHRASES_JUDGED = 16  # each takes a pass over the whole question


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
    topic: str  # the question to embed, without the names and dates that became signals
    terms: tuple[str, ...]
    spellings: tuple[str, ...]  # each term as the question wrote it
    vague: bool  # no topic: whatever fits the time and the people answers
    identifiers: tuple[str, ...]
    names: tuple[tuple[str, ...], ...]  # the terms of each name that is not an actor's
    actors: tuple[str, ...]
    threads: tuple[str, ...]
    kinds: tuple[str, ...]  # that it names, or that its wording is routed to
    associations: tuple[Association, ...]
    windows: tuple[Window, ...]
    dates_conversation: bool
    order: Order | None
    expects: Trait | None  # what an answer is likely to hold
    is_question: bool  # rather than keywords or a statement
    asks_present: bool
    facets: tuple[Facet, ...]

    def is_a(self, question_class: QuestionClass) -> bool:
        return question_class in self.classification.classes


def read(request: Request, catalog: Catalog, settings: Settings, hints: Hints) -> Reading:
    question = request.question
    all_words = words(question)
    mentions, phrases = _names_and_dates(request, all_words, catalog, settings)
    named = {at for mention in mentions for at in range(mention.first, mention.last + 1)}
    dated = {at for phrase in phrases for at in _covered(phrase, all_words)}
    classification = classify(
        [word for at, word in enumerate(all_words) if at not in dated],
        [
            *(Cue(QuestionClass.TEMPORAL, 0.9, question[p.start : p.end]) for p in phrases),
            *(Cue(QuestionClass.SCOPED, 0.65, ", ".join(m.values)) for m in mentions),
            *([Cue(hints.question_class, 1, "the classifier")] if hints.question_class else ()),
        ],
    )
    routes = [route for route in hints.routes if route.wording.search(line_of(all_words))]
    cue_words = {word for cue in classification.cues for word in cue.words.split()}
    framing = (route.framing(line_of(all_words)) for route in routes)
    ignored = _FRAMING.union(_CLASS_WORDS & cue_words, *framing)
    dropped = named | dated | _framing_pairs(all_words)
    kept = [word for at, word in enumerate(all_words) if at not in dropped]
    spelt = _spelt_terms(kept, ignored)
    asks_what = any(word.bare == "what" for word in all_words)
    vague = not spelt or (bool(phrases) and asks_what and _VAGUE.issuperset(spelt))
    if not vague:
        # A year may be in a record's words ("the 1998 film") and not in its time.
        spelt |= _spelt_terms([all_words[at] for at in sorted(dated) if _is_year(all_words[at])])
    elif not (spelt or phrases or mentions or routes or classification.cues):
        spelt = _spelt_terms(kept)
    topic = _topic(question, all_words, mentions, dated) or question
    orders = {cue.order for cue in classification.cues if cue.order}
    order = orders.pop() if len(orders) == 1 else None  # "earliest to latest" prefers neither
    return Reading(
        classification=classification,
        topic=topic,
        terms=tuple(spelt),
        spellings=tuple(spelt.values()),
        vague=vague and bool(phrases or mentions or routes or order),
        identifiers=tuple(code for word in kept if (code := identifier(word.folded)) in spelt),
        names=_names(topic, spelt),
        actors=_values(mentions, "actor"),
        threads=_values(mentions, "thread"),
        kinds=_values(mentions, "kind") or tuple(kind for route in routes for kind in route.kinds),
        associations=hints.links.follow(question) if settings.uses(Signal.HOPS) else (),
        windows=tuple(phrase.window for phrase in phrases),
        dates_conversation=bool(phrases)
        and all(
            dates_conversation(phrase, all_words, request.now, alone=vague and not mentions)
            for phrase in phrases[:_PHRASES_JUDGED]
        ),
        order=order,
        expects=next((trait for trait, asks in _ANSWER_TYPES if asks.search(question)), None),
        is_question="?" in question or not _ASKING.isdisjoint(w.bare for w in all_words[:2]),
        asks_present=not phrases and _PAST.isdisjoint(word.bare for word in all_words),
        facets=_facets(question, classification, catalog, spelt)
        if settings.uses(Signal.FACETS)
        else (),
    )


def _names_and_dates(
    request: Request, source: Sequence[Word], catalog: Catalog, settings: Settings
) -> tuple[list[Mention], list[TimePhrase]]:
    """Where a word could be either, "April" alone is the actor, and "in April" is the month."""
    mentions = find_mentions(source, catalog) if settings.uses(Signal.ACTORS) else []
    alone = {range(mention.first, mention.first + 1) for mention in mentions}
    found = time_phrases(request) if settings.uses(Signal.WINDOWS) else ()
    phrases = [phrase for phrase in found if _covered(phrase, source) not in alone]
    dated = {at for phrase in phrases for at in _covered(phrase, source)}
    return [mention for mention in mentions if mention.last not in dated], phrases


def _covered(phrase: TimePhrase, source: Sequence[Word]) -> range:
    first = bisect_right(source, phrase.start, key=attrgetter("end"))
    return range(first, bisect_left(source, phrase.end, key=attrgetter("start")))


def _framing_pairs(source: Sequence[Word]) -> set[int]:
    found = set()
    for at, (word, following) in enumerate(pairwise(source)):
        if _FRAMING_BEFORE.get(word.bare) == following.bare:
            found.add(at)
        elif word.bare in _SUBJECTS and following.bare in _FRAMING_AFTER_SUBJECT:
            found.add(at + 1)
    return found


def _spelt_terms(source: Sequence[Word], ignored: Collection[str] = ()) -> dict[str, str]:
    return {
        term: word.raw
        for word in source
        if BASE_FORMS.get(word.bare, word.bare) not in ignored
        for term in token_terms(word.folded)
    }


def _topic(
    question: str, source: Sequence[Word], mentions: Sequence[Mention], dated: Collection[int]
) -> str:
    """People speak of themselves as "I", so that stands in for an actor's name."""
    swaps = dict.fromkeys(dated, "")
    for mention in mentions:
        swaps |= dict.fromkeys(range(mention.first, mention.last + 1), "")
        if mention.field == "actor":
            last = source[mention.last]
            swaps[mention.last] = "I" if last.bare == last.folded else "my"
        if mention.field == "actor" and mention is mentions[0]:  # actors come first, in order
            for at in range(mention.last + 1, len(source)):
                if source[at].folded in _OWN_PRONOUNS:
                    swaps[at] = _OWN_PRONOUNS[source[at].folded]
    pieces, start = [], 0
    for at in sorted(swaps):
        pieces += [question[start : source[at].start], swaps[at]]
        start = source[at].end
    topic = " ".join("".join((*pieces, question[start:])).split())
    return _GAP_BEFORE_STOP.sub("", topic) if any(map(str.isalnum, topic)) else ""


def _names(topic: str, wanted: Collection[str]) -> tuple[tuple[str, ...], ...]:
    text = topic[0].lower() + topic[1:]  # the first word has its capital whatever it is
    found = names(text) if _NAME_SIGN.search(text) else ()
    spelt = (tuple(term for term in terms(name) if term in wanted) for name in found)
    return tuple(name for name in spelt if name)


def _values(mentions: Sequence[Mention], field: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(v for m in mentions if m.field == field for v in m.values))


def _is_year(word: Word) -> bool:
    return len(word.folded) == 4 and word.folded.isdigit()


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
