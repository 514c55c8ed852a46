"""The signals' names, and what each of their features is worth.

`python -m bench.fit` writes the names and the numbers here, from the declarations in
executors/stages/signals and the tuning data. See docs/architecture.md.
"""

from enum import StrEnum
from typing import NamedTuple


class Signal(StrEnum):
    """The parts of ranking that can be switched off, to see what each is worth."""

    WORDS = "words"
    MEANING = "meaning"
    EXPANSION = "expansion"
    IDENTIFIERS = "identifiers"
    ACTORS = "actors"
    WINDOWS = "windows"
    OWN_DATES = "own_dates"
    NEIGHBOURS = "neighbours"
    THREADS = "threads"
    PRIORS = "priors"
    NAMES = "names"
    TITLES = "titles"
    HOPS = "hops"
    FACETS = "facets"
    RECENCY = "recency"
    AGGREGATION = "aggregation"
    DIVERSITY = "diversity"
    SPELLING = "spelling"
    ROLES = "roles"
    DISCUSSIONS = "discussions"


class Weights(NamedTuple):
    """What a feature adds to a candidate's log-odds. Most features run from 0 to 1."""

    words: float = 0.69  # BM25, as a share of the best
    meaning: float = 2.72  # the cosine of its best passage
    title: float = 4.25  # the question names its title
    name: float = 1.87  # it holds a name from the question that few others hold
    link: float = 1.18  # it shares a rare name with a seed
    link_subject: float = 3.15  # its title or first words are a name in a seed
    link_completes: float = 3.84  # it is linked, and has the words that the seed lacks
    completes_lead: float = 2.36  # it has those words, linked or not
    leads_on: float = 2.92  # it is a seed that a linked record completes
    actor: float = 1.09  # an actor in the question said it or is spoken of
    speaker: float = 1.02  # the first actor in the question said it
    in_window: float = 1.44  # its time is in the window
    near_window: float = 1.46  # its time is within `Settings.window_margins` of the window
    own_date: float = 1.76  # its own words date it to the window
    answers_match: float = 1.37  # the turn before matches, and asks something
    completes_match: float = 1.8  # the turn before has the words that it lacks
    before_match: float = 0.72  # the turn after matches
    two_after_match: float = 1.38  # the turn two before matches, often the same speaker's
    thread_match: float = 2.75  # the best match in its thread
    sole_thread: float = 0.77  # no other thread has as large a share of the question
    first_mention: float = 2.01  # it is the first in its thread to use the words
    length: float = 0.35  # the log of a turn's length; like its traits, against the mean turn
    ends_asking: float = -0.62  # the turn ends with a question
    tells_deed: float = 0.45  # it tells of a deed, as in "I went"
    tells_time: float = 0.13  # it has a word of time
    tells_name: float = 0.33  # it has a name
    answer_type: float = 1.59  # a time for "when", a name for "who", a number for "how many"
    identifier: float = 4.0  # its share of the question's codes
    actor_in_group: float = 1.0  # `actor`, times the log of the number of others
    only_asks: float = -2.0  # it is only a question, outside any conversation
    counted: float = 2.0  # an aggregation counts it
    thread: float = 2.0  # it is in a thread in the question
    preferred: float = 3.0  # it matches `prefer`
    asked_kind: float = 3.0  # its place in `kinds`, or among those in the question
    routed_kind: float = 0.2  # its place among the kinds for the question's class
    restates: float = -2.0  # it is a summary, and none was asked for
    associated: float = 0.85  # the log-odds of the name that it is linked to
    assistant: float = -4.08  # an assistant said it, and the question is not about "you"
    asked_of_assistant: float = 1.01  # an assistant said it, and the question is about "you"
    machine: float = -1.0  # it is a system prompt or a tool's output
    other_person: float = -2.0  # the question says "I", and it is about someone else
    own_id: float = 15.0  # the question gives its id
    discussion: float = 3.89  # a discussion is asked for, and the turns near it match


class Calibration(NamedTuple):
    """The log-odds that the answer is among the hits, from the top hit with the best case."""

    bias: float = -2.69
    share: float = 2.74  # IDF-weighted, of the question's words, with its neighbours and links
    cosine: float = 0.9
    stands_out: float = 5.05  # how far that cosine is above the next thirty
    dated: float = 1.46  # it is from the time asked about
    out_of_scope: float = -1.11  # it is not from the people, thread or time asked about
    name_missing: float = -1.43  # a name or code in the question is in none of the top hits

    # The least confidence for each level of coverage; not fitted
    direct: float = 0.75
    partial: float = 0.45
    indirect: float = 0.06

    # Fitted too, but last, since `Calibration` also takes its values by position
    lead: float = 1.0  # how far the best candidate is ahead of the field, against the usual
    gathered: float = 0.61  # the share of the runners-up that are in its thread, less a half
