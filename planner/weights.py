"""What each feature is worth. `python -m bench.fit` fits these again; see docs/ranking.md."""

from typing import NamedTuple


class Weights(NamedTuple):
    """What a feature adds to a candidate's log-odds. Unless noted, features run from 0 to 1."""

    # What it says
    words: float = 0.99  # BM25, as a share of the best
    meaning: float = 3.64  # cosine of its best passage
    title: float = 4.42  # its title is in the question
    name: float = 1.86  # it holds a name from the question that few others hold

    # Hops from the best hits, the leads
    link: float = 1.02  # it shares a rare name with a lead
    link_subject: float = 3.52  # its title or first words are a name in a lead
    link_completes: float = 4.21  # it is linked, and has the words that the lead lacks
    completes_lead: float = 3.37  # it has those words, linked or not
    leads_on: float = 2.99  # it is a lead that a linked record completes

    # Who and when
    actor: float = 1.21  # an actor in the question said it or is spoken of
    speaker: float = 0.92  # the first actor in the question said it
    in_window: float = 1.82
    near_window: float = 1.42  # within `Settings.window_margins`
    own_date: float = 1.45  # its own words date it to the window

    # Its place in a conversation
    answers_match: float = 1.27  # the turn before matches, and asks something
    completes_match: float = 1.52  # the turn before has the words that it lacks
    before_match: float = 0.51
    two_after_match: float = 1.03  # most often the same speaker, going on
    thread_match: float = 2.64  # the best match in its thread
    sole_thread: float = 0.94  # no other thread has as large a share
    first_mention: float = 0.92  # it is the first in its thread to use the words

    # What kind of turn it is, against the average turn
    length: float = 0.46  # the log of its number of terms
    ends_asking: float = -0.48
    tells_deed: float = 0.33
    tells_time: float = 0.19
    tells_name: float = 0.37
    answer_type: float = 1.5  # a time for "when", a name for "who", a number for "how many"

    # Set by rule and not fitted
    identifier: float = 4.0  # it holds a code from the question, exactly
    actor_in_group: float = 1.0  # `actor`, times the log of the number of other actors
    only_asks: float = -2.0  # it is nothing but a question, outside any conversation
    counted: float = 2.0  # an aggregation counts it
    thread: float = 2.0  # it is in the thread that the question names
    preferred: float = 3.0  # it matches `prefer`
    asked_kind: float = 3.0  # its place in `kinds`, or among the kinds that the question names
    routed_kind: float = 0.2  # its place among the kinds for the question's class
    restates: float = -2.0  # it is a summary, and the question does not ask for one
    associated: float = 0.85  # of what a name in the question would earn, for one linked to it


class Calibration(NamedTuple):
    """The log-odds that the answer is among the hits, from the top hit with the best case."""

    bias: float = -3.89
    share: float = 4.35  # IDF-weighted, of the question's words, with its neighbours and links
    cosine: float = 0.88
    stands_out: float = 5.79  # how far that cosine is above the next thirty
    dated: float = 2.13  # it is from the time asked about
    out_of_scope: float = -1.08  # it is not from the people, thread or time asked about
    name_missing: float = -2.27  # a name or code in the question is in none of the top hits

    # The least confidence for each level of coverage; not fitted
    direct: float = 0.75
    partial: float = 0.45
    indirect: float = 0.15
