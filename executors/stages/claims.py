"""Tells which records give a value for the fact that a question asks about, and how two compare."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from executors.candidates import Candidates
from executors.text_cache import cached_by_text
from planner.facts.attributes import Attribute, attributes_asked
from planner.facts.clauses import sentence_groups
from planner.facts.statements import Assertion, Status, Terms, ValueForms, statements_in
from planner.question.expansion import LIGHT_VERBS, alternatives
from planner.question.tense import Tense
from planner.text.analysis import Trait
from planner.text.tokenizer import terms

# A question and its answer need not share these.
_LIGHT = LIGHT_VERBS | frozenset(terms("use name called time day date moment right old original"))
# Nor do these make a subject another one: "the team", "the new standup time".
_NEUTRAL = _LIGHT | frozenset(
    terms("new current previous former team company family weekly daily today yesterday everything")
)
_BY_NAME = frozenset({"to _", "with _", "at _", "on _", "use _", "using _"})
_IT = frozenset({"it", "that"})
_WHO = re.compile(r"\W*who\b(?! (?:do|does|did)\b)", re.I)
_TEXT_READ = 3000  # characters
_OPINION = re.compile(r"\W*(?:why|would|might)\b|.*\b(?:thinks?|feels?) (?:of|about)\b", re.I)
_ON_SUBJECT = 0.5  # of the question's words, by importance
_FULLY = 0.75
_FEW_WORDS = 2
_CLOSE_IN_MEANING = 0.2

_statements = cached_by_text(statements_in)


class Relation(Enum):
    """How a later claim stands to an earlier one."""

    REPEATS = auto()
    REPLACES = auto()
    DIFFERS = auto()  # it gives another value, and does not say that the first has ended
    MAY_REPLACE = auto()  # it tells of a change, and does not say to what fact


class FactClaim(NamedTuple):
    """A statement, and the place of the candidate that makes it."""

    at: int
    statement: Assertion


class AskedFact:
    """What the question asks about."""

    def __init__(self, candidates: Candidates, tense: Tense) -> None:
        self.candidates, self.tense, reading = candidates, tense, candidates.reading
        self.until = until = frozenset(tense.until)
        weighted = zip(reading.terms, candidates.importance.tolist(), strict=True)
        self.weights = {term: weight for term, weight in weighted if term not in until}
        self.core = {term: w for term, w in self.weights.items() if term not in _LIGHT}
        self.attributes = attributes_asked(candidates.plan.request.question, self.weights)
        self.people = frozenset(terms(" ".join(reading.actors)))
        self.asked = frozenset(self.weights) | self.people
        self.names = frozenset(term for name in reading.names for term in name) & self.asked
        keywords = [term for each in self.sole_attributes() for term in terms(each.keywords)]
        self.clues = frozenset([*(self.core or self.weights), *until, *keywords])
        self._asks_who = bool(_WHO.match(candidates.plan.request.question))

    def claims_of(self, at: int, is_wanted: Callable[[Terms], bool]) -> list[FactClaim]:
        """Parsing is slow, so of several sentences only those with wanted terms are read."""
        groups = _groups(self.candidates.record(at).text)
        read = (text for text, held in groups if len(groups) == 1 or is_wanted(held))
        statements = [each for text in read for each in _statements(text)]
        if len(groups) == len(statements) == 1:  # so its title and keywords are about this
            held = zip(self.candidates.reading.terms, self.candidates.held[:, at], strict=True)
            found = {term for term, share in held if share == 1}
            statements = [statements[0]._replace(terms=statements[0].terms | found)]
        return [FactClaim(at, self._with_subject_as_value(each)) for each in statements]

    def answer_in(self, at: int) -> FactClaim | None:
        """The candidate's claim that answers the question best, if any does."""
        answers = filter(self.is_answer, self.claims_of(at, self._may_answer))
        return max(answers, key=self._strength, default=None)

    def is_answer(self, claim: FactClaim) -> bool:
        statement = claim.statement
        if not self._is_by_right_person(claim) or not statement.owners <= self.asked:
            return False
        if self.attribute_of(statement):
            return True
        if self.until and not self.core:  # "what did we use before Klaxon?"
            return bool(statement.left and self.until & statement.values.words)
        if (
            statement.status is Status.DONE
            and not statement.values.names + statement.values.numbers
        ):
            return False
        if any(each.name in statement.attributes for each in self._attributes_alone()):
            return False  # it is somebody else's
        subject = statement.subject - _NEUTRAL
        if (subject and subject.isdisjoint(self.asked)) or not self.names <= statement.terms:
            return False
        if statement.terms.isdisjoint(self.weights):  # synonyms alone prove too little
            return False
        is_definite = statement.values.names or statement.values.numbers or subject
        return self._best_share(statement.terms) >= (_ON_SUBJECT if is_definite else _FULLY)

    def attribute_of(self, statement: Assertion) -> Attribute | None:
        """The attribute asked about, if the statement tells of it and of the right owner."""
        for each in self.attributes:
            if each.name in statement.attributes:
                own = each.asked_by | each.asked_with | _NEUTRAL
                is_whole = self.core.keys() - own <= statement.terms
                if is_whole and statement.subject <= self.asked | own:
                    return each
        return None

    def sole_attributes(self) -> list[Attribute]:
        """Those that leave no word of the question over, except for names."""
        words = self.core.keys() - self.names - _NEUTRAL
        return [each for each in self.attributes if words <= each.asked_by | each.asked_with]

    def is_full_answer(self, statement: Assertion) -> bool:
        return bool(self.attribute_of(statement)) or _share(self.core, statement.terms) >= _FULLY

    def link(self, earlier: FactClaim, later: FactClaim, answer: FactClaim) -> Relation | None:
        """`answer` is a claim that answers the question, which the other two need not do."""
        old, new = earlier.statement, later.statement
        if new.status is Status.DONE:
            return None
        if self._amends(earlier, later, answer):
            return Relation.DIFFERS
        if not self._have_one_owner(earlier, later, answer):
            return None
        attribute = self.attribute_of(answer.statement)
        if self._leaves(old, new, attribute):
            return Relation.REPLACES
        if attribute and attribute.name in new.attributes:
            return self._link_by_attribute(old, new, attribute)
        if new.status is Status.ENDED or new.is_one_of_many:
            return None
        if attribute and not (new.changed | new.subject) & attribute.asked_by:
            return None  # "I work with Priya now" names no employer
        return self._link_by_words(earlier, later, answer.statement)

    def gives_value(self, statement: Assertion) -> bool:
        values = statement.values
        if statement.status is Status.ENDED:
            return False
        return bool(values.names or values.numbers or values.words - self.asked)

    def _may_answer(self, held: Terms) -> bool:
        """Whether a sentence has the terms that `is_answer` needs of a clause in it."""
        if held.isdisjoint(self.clues):
            return False
        if self.attributes or not self.core:
            return True
        return self.names <= held and self._best_share(held) >= _ON_SUBJECT

    def _best_share(self, held: Terms) -> float:
        return max(_share(self.weights, held), _share(self.core, held))

    def _with_subject_as_value(self, statement: Assertion) -> Assertion:
        """To "who runs billing?", the value in "Marta runs billing" is its subject."""
        name, values = statement.subject, statement.values
        if not (self._asks_who and name and name.isdisjoint(self.asked | _NEUTRAL | _IT)):
            return statement
        is_all_asked = values.words <= self.asked | _NEUTRAL and values.words & self.asked
        if statement.owners or not is_all_asked:
            return statement
        values = ValueForms((name,), (), name, frozenset({"who"}))
        return statement._replace(subject=frozenset(), values=values, is_one_of_many=False)

    def _strength(self, claim: FactClaim) -> tuple[bool, float, bool, bool]:
        statement = claim.statement
        is_current = statement.status in (Status.HOLDS, Status.CHANGED)
        share = _share(self.weights, statement.terms)
        has_value = bool(statement.values.numbers or statement.values.names)
        return bool(self.attribute_of(statement)), share, is_current, has_value

    def _attributes_alone(self) -> list[Attribute]:
        """Those that the question asks for by their own words, not as part of a longer name."""
        return [each for each in self.attributes if (each.asked_by - each.nouns) & self.asked]

    def _is_by_right_person(self, claim: FactClaim) -> bool:
        candidates, statement = self.candidates, claim.statement
        reading, actor = candidates.reading, candidates.record(claim.at).actor
        if reading.actors:
            return actor in reading.actors or not self.people.isdisjoint(statement.terms)
        is_own = statement.is_personal or bool(self.attribute_of(statement))
        if is_own and candidates.of_other_viewer[claim.at]:
            return False
        return not (is_own and reading.speakers and actor) or actor in reading.speakers

    def _have_one_owner(self, earlier: FactClaim, later: FactClaim, answer: FactClaim) -> bool:
        old, new, first = earlier.statement, later.statement, answer.statement
        known = self.asked | _NEUTRAL | first.subject | old.subject | old.values.words
        known |= {other for term in self.asked for other in alternatives(term)}
        if attribute := self.attribute_of(first):
            known = self.asked | _NEUTRAL | attribute.asked_by | attribute.asked_with
        if not (new.subject <= known and new.owners <= self.asked):
            return False
        # "I" is whoever speaks, unless both records name the one they are about.
        named = (old.subject | new.subject) & (self.people | self.names)
        if named and attribute:
            return self._is_about(earlier, named) and self._is_about(later, named)
        is_own = first.is_personal or (new.is_personal and new.subject) or attribute
        speakers = self.candidates.speakers
        if not is_own or speakers[earlier.at] == speakers[later.at]:
            others = (first.subject & self.asked) - _NEUTRAL if attribute else first.owners
            return others - (attribute.asked_by if attribute else frozenset()) <= new.terms
        return False

    def _amends(self, earlier: FactClaim, later: FactClaim, answer: FactClaim) -> bool:
        """As "make it 4pm" may, where only the thread says what "it" is."""
        new, threads = later.statement, self.candidates.threads
        if new.status is not Status.CHANGED or not 0 < threads[earlier.at] == threads[later.at]:
            return False
        if new.subject - _IT - _NEUTRAL or new.changed or not new.terms.isdisjoint(self.core):
            return False
        old = earlier.statement.values
        before, after = self._in_one_form(answer.statement.values, old, new.values)
        is_terse = (
            sum(map(str.isalpha, new.values.words - after)) <= _FEW_WORDS and not new.attributes
        )
        return bool(before and after and new.values.numbers and is_terse) and before != after

    def _is_about(self, claim: FactClaim, named: Terms) -> bool:
        if claim.statement.subject & named:
            return True
        return self.candidates.record(claim.at).actor in self.candidates.reading.actors

    def _leaves(self, old: Assertion, new: Assertion, attribute: Attribute | None) -> bool:
        """Whether the new statement gives up the old one's value, by name."""
        left = new.left - _NEUTRAL
        if not left or old.status is Status.ENDED:
            return False
        values = old.attributes.get(attribute.name, old.values) if attribute else old.values
        if any(left & name and (left <= name | old.terms or name <= left) for name in values.names):
            return not new.changed - self.asked - old.terms - _NEUTRAL
        is_of_fact = new.status is Status.ENDED or not new.changed - self.asked - old.terms
        is_named = not new.terms.isdisjoint(self.asked) or not any(map(str.isdigit, left))
        return is_of_fact and is_named and len(left - old.terms) <= len(left) // 3

    def _link_by_attribute(
        self, old: Assertion, new: Assertion, which: Attribute
    ) -> Relation | None:
        if new.status is Status.ENDED:
            return None if new.left and new.values.names else Relation.REPLACES
        before, after = old.attributes.get(which.name, old.values), new.attributes[which.name]
        if old.status is Status.ENDED:
            return Relation.REPLACES
        if self._is_repeat(before, after, new.status):
            return Relation.REPEATS
        if new.is_one_of_many or (new.left and not self._leaves(old, new, which)):
            return None  # "we moved from MySQL to Postgres"
        is_sure = new.status is Status.CHANGED and not new.is_vague
        return Relation.REPLACES if is_sure or old.looks_back else Relation.DIFFERS

    def _link_by_words(
        self, earlier: FactClaim, later: FactClaim, answer: Assertion
    ) -> Relation | None:
        old, new = earlier.statement, later.statement
        about = (new.subject | new.changed) - _NEUTRAL
        if not about <= self.asked | answer.terms | old.subject:
            return None  # "I moved the standup notes to the wiki"
        has_plain_value = new.values.names or new.values.numbers or new.changed or new.left
        if new.subject & about and about.isdisjoint(old.subject) and not has_plain_value:
            return None  # "the boiler works now" says nothing of who serviced the boiler
        shared = {
            term: weight for term, weight in self.weights.items() if _holds(answer.terms, term)
        }
        shared = {term: w for term, w in shared.items() if term in self.core} or shared
        is_alike = _share(shared, new.terms) >= _FULLY
        before, after = self._in_one_form(answer.values, old.values, new.values)
        if new.status is not Status.CHANGED:
            if not (is_alike and self.is_full_answer(answer) and after):
                return None
            if old.status is Status.ENDED or old.looks_back:
                return Relation.REPLACES
            if self._is_repeat(old.values, new.values, new.status):
                return Relation.REPEATS
            return Relation.DIFFERS if before and self._fill_one_slot(earlier, later) else None
        # A change may call the thing by a shorter name: "the standup" for "the standup meeting".
        heads = {*list(shared)[-1:], *answer.subject & self.asked} if about else set()
        is_named = is_alike or (about and (_share(shared, new.terms) >= 0.4 or about >= heads))
        if not is_named and self._has_only_its_unit(new, answer):
            return Relation.DIFFERS if before != after else Relation.REPEATS
        if not is_named:
            return Relation.MAY_REPLACE if self._is_bare_change(later, before, after) else None
        if not after:
            is_bare = about and not new.values.words - self.asked - _LIGHT  # "I changed banks"
            return Relation.REPLACES if is_bare else None
        if old.status is not Status.ENDED and self._is_repeat(old.values, new.values, new.status):
            return Relation.REPEATS
        if old.is_one_of_many and not new.changed:
            return None
        return (
            Relation.REPLACES
            if _share(self.core, answer.terms) >= _ON_SUBJECT
            else Relation.DIFFERS
        )

    def _has_only_its_unit(self, new: Assertion, answer: Assertion) -> bool:
        """As "I'm down to 79 kg now" has, after "my weight is 84 kg"."""
        units = {frame[2:] for frame in new.values.frames & answer.values.frames if frame[0] == "_"}
        return bool(units) and set(filter(str.isalpha, new.values.words)) - _NEUTRAL <= units

    def _is_bare_change(self, claim: FactClaim, before: Terms, after: Terms) -> bool:
        """As in "I switched to Helix", where only the meaning hints at what has changed."""
        new, cosines = claim.statement, self.candidates.cosines
        says_what = (new.subject | new.changed) - _NEUTRAL or new.left or new.attributes
        if says_what or not (before and after and new.values.names) or cosines is None:
            return False
        named = frozenset().union(*new.values.names)
        is_terse = len(new.values.words - named) <= 1 and not new.values.frames.isdisjoint(_BY_NAME)
        return is_terse and cosines[claim.at] >= _CLOSE_IN_MEANING

    def _in_one_form(
        self, answer: ValueForms, old: ValueForms, new: ValueForms
    ) -> tuple[Terms, Terms]:
        """The old value and the new, in the form that the answer takes."""
        expects = self.candidates.reading.expects
        wants_number = expects in (Trait.TELLS_TIME, Trait.TELLS_NUMBER)
        may_be_number = wants_number or not (self._names(answer) or expects)
        if may_be_number and self._numbers(answer):
            return self._numbers(old), self._numbers(new)
        if self._names(answer) and not wants_number:
            return frozenset().union(*self._names(old)), frozenset().union(*self._names(new))
        return old.words - self.asked, new.words - self.asked

    def _is_repeat(self, old: ValueForms, new: ValueForms, status: Status) -> bool:
        wants_number = self.candidates.reading.expects in (Trait.TELLS_TIME, Trait.TELLS_NUMBER)
        before, after = self._names(old) or list(old.names), self._names(new) or list(new.names)
        has_numbers = self._numbers(old) and self._numbers(new)
        if before and after and not (has_numbers and (wants_number or before == after)):
            is_known = any(_nested(after[0], name) for name in old.names)
            is_kept = status is not Status.CHANGED and any(_nested(before[0], n) for n in new.names)
            return is_known or is_kept
        if has_numbers:
            return _nested(self._numbers(old), self._numbers(new))
        return _nested(old.words - self.asked or old.words, new.words - self.asked or new.words)

    def _fill_one_slot(self, earlier: FactClaim, later: FactClaim) -> bool:
        """Whether two values stand in the same place in their sentences."""
        old, new = earlier.statement, later.statement
        titles = {self.candidates.record(claim.at).title for claim in (earlier, later)}
        if old.is_one_of_many or old.status is Status.DONE or len(titles - {None}) > 1:
            return False
        if self._names(old.values) or self._numbers(old.values):
            return not old.values.frames.isdisjoint(new.values.frames)
        return max(len(old.terms - new.terms), len(new.terms - old.terms)) <= _FEW_WORDS

    def _names(self, values: ValueForms) -> list[Terms]:
        return [name for name in values.names if not name <= self.asked]

    def _numbers(self, values: ValueForms) -> Terms:
        return frozenset(values.numbers) - self.asked


@cached_by_text
def _groups(text: str) -> tuple[tuple[str, Terms], ...]:
    return tuple((each, frozenset(terms(each))) for each in sentence_groups(text[:_TEXT_READ]))


def fact_asked(candidates: Candidates) -> AskedFact | None:
    """None unless the question asks for one value, as it is now or was before."""
    reading = candidates.reading
    if not reading.tense or not reading.terms or reading.facets or reading.asks_discussion:
        return None
    if _OPINION.match(candidates.plan.request.question):
        return None
    return AskedFact(candidates, reading.tense)


def _holds(held: Terms, term: str) -> bool:
    return term in held or not held.isdisjoint(alternatives(term))


def _share(weights: dict[str, float], held: Terms) -> float:
    found = sum([weight for term, weight in weights.items() if _holds(held, term)])
    return round(found / (sum(weights.values()) or 1), 6)


def _nested(one: Terms, other: Terms) -> bool:
    return one <= other or other <= one
