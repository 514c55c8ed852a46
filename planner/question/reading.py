"""Reads a question: its class, its topic, and the people, times and sides that it names."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from planner.catalog import Catalog
from planner.classes import QuestionClass
from planner.filters import Filter
from planner.frozen import quick_constructor
from planner.question.classify import Classification, Cue, Order, classify
from planner.question.codes import Codes, read_codes
from planner.question.dating import dates_conversation, time_phrases
from planner.question.discussion import asks_for_discussion
from planner.question.events import Beside, beside_event
from planner.question.facets import comparison_sides, subquestions
from planner.question.links import Association, Links
from planner.question.listing import lists_records, named_kinds
from planner.question.news import news_idiom
from planner.question.picking import picking_cues
from planner.question.scope import Mention, actor_mentions, find_mentions
from planner.question.tense import Tense, TimeAsked, tense_of
from planner.question.timephrases import TimePhrase
from planner.question.topic import (
    content_words,
    framing_words,
    names_in,
    spellings_by_term,
    topic_text,
)
from planner.question.voice import Voice, likely_speakers, voice_of
from planner.question.wording import Route, line_of
from planner.request import Request
from planner.settings import Settings
from planner.text.analysis import Trait
from planner.text.english import word_set
from planner.text.languages import function_words, language_of, without_function_words
from planner.text.tokenizer import Words, split_words, terms
from planner.times import Window
from planner.weights import Signal

# Any record can answer "what did we decide yesterday?", so there these terms are not a topic.
_VAGUE = frozenset(terms("decide agree ask note log go work get new news update"))
_ASKING = word_set("what which who whom whose where when why how did does do name")
# What a question asks for, in order of precedence. One pattern finds them all in a single scan.
_ANSWER_TYPES = {
    Trait.TELLS_TIME: r"(?<=^ )when|how long|wh\w+ (?:day|date|month|year)",
    Trait.TELLS_NUMBER: r"how (?:many|much|old|far)",
    Trait.TELLS_NAME: r"(?<=^ )(?:who|where|which)|names?|called",
}
_ANSWER_CUE = re.compile(rf"\W(?:({')|('.join(_ANSWER_TYPES.values())}))\b", re.I)

# Terms of a question that is not English, each with the records' terms for its other forms.
Forms = tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Hints:
    """Context for planning that comes from the store or a model, not from the question."""

    question_class: QuestionClass | None = None  # a model's opinion, which outweighs the rules
    routes: tuple[Route, ...] = ()
    links: Links = Links()
    summaries: Filter | None = None  # the records that only restate others
    forms: Forms = ()


NO_HINTS = Hints()


@dataclass(frozen=True, slots=True)
class Facet:
    """One side of a comparison, or one part of a compound question."""

    label: str
    query: str
    terms: tuple[str, ...]
    actors: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Everything that planning and ranking know about a question."""

    classification: Classification
    _language: str | None  # not public, as the other fields are: see `foreign_language`
    topic: str  # the question to embed, without the names and dates that became signals
    terms: tuple[str, ...]
    spellings: tuple[str, ...]  # each term as the question wrote it
    vague: bool  # there is no topic, so any record of the right time and people is an answer
    codes: Codes
    names: tuple[tuple[str, ...], ...]  # the terms of each name that is not an actor's
    actors: tuple[str, ...]
    excluded: tuple[str, ...]  # the actors of "not from Bo"
    voice: Voice | None
    speakers: tuple[str, ...]  # who is likely to have said the answer, by role or as the asker
    threads: tuple[str, ...]
    kinds: tuple[str, ...]  # of record: named in the question, or implied by its wording
    kind_terms: tuple[tuple[str, str], ...]  # a term, and the kind of record that it is a name of
    lists_kinds: bool  # it asks for records of `kinds`, whatever they are about
    associations: tuple[Association, ...]
    windows: tuple[Window, ...]
    dates_conversation: bool  # the windows say when the records were written
    order: Order | None
    beside: Beside | None
    expects: Trait | None  # what an answer is likely to hold
    is_question: bool  # rather than keywords or a statement
    asks_discussion: bool  # rather than a single fact
    tense: Tense | None
    facets: tuple[Facet, ...]

    @property
    def asks_present(self) -> bool:
        return self.tense is not None and self.tense.when is TimeAsked.NOW

    @property
    def identifiers(self) -> tuple[str, ...]:
        return self.codes.identifiers

    def is_a(self, question_class: QuestionClass) -> bool:
        return question_class in self.classification.classes


_new_reading = quick_constructor(Reading)


def read(request: Request, catalog: Catalog, settings: Settings, hints: Hints) -> Reading:
    question, off = request.question, settings.off
    words = split_words(question)

    # The people and times that it names. `dated` holds the indexes of the words in time phrases.
    mentions = [] if Signal.ACTORS in off else find_mentions(words, catalog)
    phrases: Sequence[TimePhrase] = () if Signal.WINDOWS in off else time_phrases(question, request)
    dated: Collection[int] = ()
    if phrases:
        mentions, phrases, dated = _resolve_overlaps(words, mentions, phrases)
    actors, threads, kinds, excluded = _mentioned_values(mentions)

    # What sort of question it is.
    line = line_of(words.folded)
    undated = line_of(w for at, w in enumerate(words.folded) if at not in dated) if dated else line
    news = news_idiom(undated, words.folded)
    routes = [route for route in hints.routes if route.wording.search(line)] if hints.routes else []
    cues = _other_cues(question, phrases, mentions, hints) + picking_cues(undated, words.folded)
    if news and not routes:  # summaries, where there are any, tell the news better
        cues.append(Cue(QuestionClass.TEMPORAL, 0.85, news, Order.NEWEST))
    classification = classify(undated, cues)
    if routes and not kinds:
        kinds = tuple(kind for route in routes for kind in route.kinds)
    orders = {cue.order for cue in classification.cues if cue.order}
    order = orders.pop() if len(orders) == 1 else None  # "earliest to latest" prefers neither

    voice = None if Signal.ROLES in off or news else voice_of(line, words.bare)
    speakers = () if Signal.ROLES in off else likely_speakers(voice, request.asker, catalog)
    beside = None if Signal.RECENCY in off else beside_event(undated, words, mentions, speakers)
    tense = None if phrases or beside or order else tense_of(line, words.bare)

    # What it is about.
    topic = topic_text(words, mentions, dated) or question
    content = content_words(words, mentions, dated)
    idioms = news or (beside and beside.wording) or (tense and tense.framing) or ""
    framing = framing_words(words, classification.cues, routes, idioms)
    if language := language_of(words, question.isascii()):
        content = without_function_words(words, content, language)
    spelt = spellings_by_term(words, content, framing)
    if language:  # the pronoun of "habite-t-il" is a term of its own
        pronouns = function_words(language)
        spelt = {t: word for t, word in spelt.items() if "-" not in word or t not in pronouns}
    codes = read_codes(question, words, content, spelt)
    kind_terms = named_kinds(spelt, catalog, hints.routes)
    lists = lists_records(spelt, kind_terms, words, is_picked=bool(order or phrases))
    if lists_kinds := lists and bool(kind_terms):
        kinds = tuple(dict.fromkeys(kind for _, kind in kind_terms))
    elif lists and (order or phrases or mentions):  # "last message" has no topic
        spelt = {}
    no_topic = not spelt or (bool(phrases) and "what" in words.bare and _VAGUE.issuperset(spelt))
    if phrases and not no_topic:
        # A year may be in a record's text ("the 1998 film") and not in its time.
        spelt |= spellings_by_term(words, [at for at in dated if _is_year(words.folded[at])])
    elif not (spelt or phrases or mentions or routes or classification.cues):
        spelt = spellings_by_term(words, content)  # framing words are all there is to search for

    # What is linked to an author whom the question rules out is not what it asks for.
    ruled_out = [each for each in mentions if each.field == "excluded"]
    wanted = topic_text(words, ruled_out, ()) if ruled_out else question

    expects = _answer_type(question)
    return _new_reading(
        classification=classification,
        _language=language,
        topic=topic,
        terms=tuple(spelt),
        spellings=tuple(spelt.values()),
        vague=no_topic and bool(phrases or mentions or routes or order),
        codes=codes,
        names=() if language == "german" else names_in(topic, spelt),  # it capitalises all nouns
        actors=actors,
        excluded=excluded,
        voice=voice,
        speakers=speakers,
        threads=threads,
        kinds=kinds,
        kind_terms=kind_terms,
        lists_kinds=lists_kinds,
        associations=() if Signal.HOPS in off else hints.links.follow(wanted, request.asker),
        windows=tuple(phrase.window for phrase in phrases) if phrases else (),
        dates_conversation=bool(phrases)
        and dates_conversation(phrases, words, request.now, alone=no_topic and not mentions),
        order=None if beside else order,
        beside=beside if spelt else None,
        expects=expects,
        is_question="?" in question or not _ASKING.isdisjoint(words.bare[:2]),
        asks_discussion=not expects
        and Signal.DISCUSSIONS not in off
        and asks_for_discussion(line, words.bare),
        tense=tense,
        facets=() if Signal.FACETS in off else _facets(question, classification, catalog, spelt),
    )


def foreign_language(reading: Reading) -> str | None:
    """The question's language, unless that is English."""
    return reading._language


def _resolve_overlaps(
    words: Words, mentions: Sequence[Mention], phrases: Sequence[TimePhrase]
) -> tuple[list[Mention], list[TimePhrase], Collection[int]]:
    """Where a word could be either, "April" alone is the actor, and "in April" is the month.

    Returns the mentions and phrases that remain, and the indexes of those phrases' words in order.
    """
    starts, ends = words.offsets()
    first_words = {range(mention.first, mention.first + 1) for mention in mentions}
    kept, dated = [], {}
    for phrase in phrases:
        covered = range(bisect_right(ends, phrase.start), bisect_left(starts, phrase.end))
        if covered not in first_words:
            kept.append(phrase)
            dated.update(dict.fromkeys(covered))
    return [mention for mention in mentions if mention.last not in dated], kept, dated


def _mentioned_values(mentions: Sequence[Mention]) -> Iterable[tuple[str, ...]]:
    """The distinct actors, threads, kinds and excluded actors."""
    found: dict[str, dict[str, None]] = {"actor": {}, "thread": {}, "kind": {}, "excluded": {}}
    for field, values, _, _ in mentions:
        for value in values:
            found[field][value] = None
    return map(tuple, found.values())


def _other_cues(
    question: str, phrases: Sequence[TimePhrase], mentions: Sequence[Mention], hints: Hints
) -> list[Cue]:
    cues = []
    for phrase in phrases:
        cues.append(Cue(QuestionClass.TEMPORAL, 0.9, question[phrase.start : phrase.end]))
    for mention in mentions:
        cues.append(Cue(QuestionClass.SCOPED, 0.65, ", ".join(mention.values)))
    if hints.question_class:
        cues.append(Cue(hints.question_class, 1, "the classifier"))
    return cues


def _is_year(word: str) -> bool:
    return len(word) == 4 and word.isdigit()


def _answer_type(question: str) -> Trait | None:
    groups = [match.lastindex or 0 for match in _ANSWER_CUE.finditer(f" {question}")]
    return list(_ANSWER_TYPES)[min(groups) - 1] if groups else None


def _facets(
    question: str, classification: Classification, catalog: Catalog, topic: Collection[str]
) -> tuple[Facet, ...]:
    compares = QuestionClass.COMPARISON in classification.classes
    facets = []
    for label in (compares and comparison_sides(question)) or subquestions(question):
        side = split_words(label)
        actors, *_ = _mentioned_values(actor_mentions(side, catalog))
        spellings = spellings_by_term(side, range(len(side.raw)))
        spelt = {term: raw for term, raw in spellings.items() if term in topic}
        if spelt or actors:
            query = " ".join(dict.fromkeys(spelt.values()))
            facets.append(Facet(label, query, tuple(spelt), actors))
    return tuple(facets) if len(facets) > 1 else ()
