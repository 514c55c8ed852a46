"""Finds the later records that may change a standing statement, though no rule is sure. Pure."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from planner.facts.doubts import Doubt, Remark, doubt, head_of, repeats, subject_of
from planner.facts.standing import Statement
from planner.facts.statements import Terms

# Of the statements that share a word or a shape of value, only the newest are compared with a
# later sentence, so that the work grows with the number of records and no faster.
_COMPARED = 4
# With no question to say what matters, long sentences share words by chance.
_LONGEST_SUBJECT = 3  # terms
_LONGEST_MENTION = 8  # terms


class PossibleChange(NamedTuple):
    """Records are given by their ids."""

    earlier: str
    later: str
    sentence: str  # of the later one


class _Watched(NamedTuple):
    id: str
    remark: Remark
    subject: Terms
    changes: dict[Doubt, PossibleChange]  # the newest of each kind


class EarlierStatements:
    """Add a speaker's records from the oldest to the newest."""

    def __init__(self) -> None:
        self._watched: list[_Watched] = []
        self._by_clue: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_COMPARED))

    def add(self, id: str, remarks: Sequence[Remark], standing: Sequence[Statement]) -> None:
        """`standing` has those of the record's statements that are in the profile."""
        for new in remarks:
            is_short = len(new.terms) <= _LONGEST_MENTION
            clues = [*new.terms, *_shapes(new)] if is_short or new.values else []
            for at in {at for clue in clues for at in self._by_clue.get(clue, ())}:
                old = self._watched[at]
                kind = doubt(old.remark, old.subject, new)
                if kind and (is_short or kind is Doubt.NEW_VALUE):
                    old.changes[kind] = PossibleChange(old.id, id, new.sentence)
                elif old.changes and repeats(old.remark, new):
                    old.changes.clear()
        for remark in remarks:
            if own := [
                each.terms for each in standing if each.sentence.startswith(remark.sentence)
            ]:
                self._watch(id, remark, frozenset().union(*own))

    def changes(self) -> Iterator[PossibleChange]:
        return (change for each in self._watched for change in each.changes.values())

    def _watch(self, id: str, remark: Remark, stated: Terms) -> None:
        """`stated` has the terms of the sentence's standing clauses."""
        subject = subject_of(remark) & stated
        if len(subject) > _LONGEST_SUBJECT:
            subject = frozenset()
        remark = remark._replace(names=remark.names & stated)
        words = subject if remark.values else [head_of(remark, subject)]
        for clue in {*words, *remark.names, *_shapes(remark)}:
            self._by_clue[clue].append(len(self._watched))
        self._watched.append(_Watched(id, remark, subject, {}))


def _shapes(remark: Remark) -> list[str]:
    return [f"<{value.shape}>" for value in remark.values]
