"""What each feature adds to a candidate's log-odds, and how confidence is derived."""

from typing import NamedTuple


class Weights(NamedTuple):
    words: float = 2.5
    word_share: float = 1.0
    meaning: float = 6.0
    title: float = 2.0
    actor: float = 2.0
    in_window: float = 1.0
    near_window: float = 2.0
    own_date: float = 1.0
    after_match: float = 0.5
    answers_match: float = 1.5
    before_match: float = 0.5
    two_after_match: float = 0.5
    two_before_match: float = 0.3
    thread_match: float = 1.5
    length: float = 1.0
    asks: float = -0.3
    first_person: float = 0.5
    tells_time: float = 0.3
    tells_when: float = 1.0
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
