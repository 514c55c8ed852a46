"""What each feature is worth. `python -m bench.fit` fits these again; see docs/ranking.md."""

from typing import NamedTuple


class Weights(NamedTuple):
    """What a feature adds to a candidate's log-odds. Unless noted, features run from 0 to 1."""

    # What it says
    words: float = 1.12  # BM25, as a share of the best
    meaning: float = 3.88  # cosine of its best passage
    title: float = 4.6  # its title is in the question
    name: float = 1.81  # it holds a name from the question that few others hold

    # Hops from the best hits, the leads
    link: float = 1.19  # it shares a rare name with a lead
    link_subject: float = 3.7  # its title or first words are a name in a lead
    link_completes: float = 4.32  # it is linked, and has the words that the lead lacks
    completes_lead: float = 3.78  # it has those words, linked or not
    leads_on: float = 3.04  # it is a lead that a linked record completes

    # Who and when
    actor: float = 1.26  # an actor in the question said it or is spoken of
    speaker: float = 0.92  # the first actor in the question said it
    in_window: float = 1.5
    near_window: float = 1.71  # within `Settings.window_margins`
    own_date: float = 1.53  # its own words date it to the window

    # Its place in a conversation
    answers_match: float = 1.24  # the turn before matches, and asks something
    completes_match: float = 1.68  # the turn before has the words that it lacks
    before_match: float = 0.6
    two_after_match: float = 1.13  # most often the same speaker, going on
    thread_match: float = 2.94  # the best match in its thread
    sole_thread: float = 0.82  # no other thread has as large a share
    first_mention: float = 0.98  # it is the first in its thread to use the words

    # What kind of turn it is, against the average turn
    length: float = 0.48  # the log of its number of terms
    ends_asking: float = -0.52
    tells_deed: float = 0.38
    tells_time: float = 0.19
    tells_name: float = 0.35
    commonplace: float = -0.38  # cosine to the mean of the candidates
    answer_type: float = 1.38  # a time for "when", a name for "who", a number for "how many"

    # Set by rule and not fitted
    identifier: float = 4.0  # it holds a code from the question, exactly
    actor_in_group: float = 1.0  # `actor`, times the log of the number of other actors
    counted: float = 2.0  # an aggregation counts it
    thread: float = 2.0  # it is in the thread that the question names
    preferred: float = 3.0  # it matches `prefer`
    asked_kind: float = 3.0  # its place in `kinds`, or among the kinds that the question names
    routed_kind: float = 0.2  # its place among the kinds for the question's class


class Calibration(NamedTuple):
    """The log-odds that the answer is among the hits, from the top hit with the best case."""

    bias: float = -3.8
    share: float = 4.39  # IDF-weighted, of the question's words, with its neighbours and links
    cosine: float = 0.63
    stands_out: float = 5.91  # how far that cosine is above the next thirty
    dated: float = 2.22  # it is from the time asked about
    out_of_scope: float = -1.27  # it is not from the people, thread or time asked about
    name_missing: float = -2.23  # a name or code in the question is in none of the top hits

    # The least confidence for each level of coverage; not fitted
    direct: float = 0.75
    partial: float = 0.45
    indirect: float = 0.15
