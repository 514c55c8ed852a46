"""What each feature adds to a candidate's log-odds, and how confidence is derived."""

from typing import NamedTuple


class Weights(NamedTuple):
    words: float = 1.28
    meaning: float = 4.26
    title: float = 4.2
    name: float = 1.45
    link: float = 1.17
    link_subject: float = 3.53
    link_completes: float = 4.52
    completes_lead: float = 3.9
    leads_on: float = 3.32
    actor: float = 1.29
    speaker: float = 0.91
    in_window: float = 1.63
    near_window: float = 1.85
    own_date: float = 1.64
    answers_match: float = 1.27
    completes_match: float = 1.62
    before_match: float = 0.61
    two_after_match: float = 1.12
    thread_match: float = 2.72
    thread_share: float = 0.44
    sole_thread: float = 0.74
    first_mention: float = 1.09
    length: float = 0.5
    ends_asking: float = -0.51
    tells_deed: float = 0.38
    tells_time: float = 0.17
    tells_name: float = 0.36
    commonplace: float = -0.46
    answer_type: float = 1.38
    identifier: float = 4.0
    counted: float = 3.0
    thread: float = 2.0
    preferred: float = 2.0
    asked_kind: float = 2.0
    routed_kind: float = 0.2


class Calibration(NamedTuple):
    bias: float = -4.0
    share: float = 4.0
    cosine: float = 5.0
    direct: float = 0.75
    partial: float = 0.5
    indirect: float = 0.25
