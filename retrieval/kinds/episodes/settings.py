"""The settings of episodes."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from planner.checks import check_count
from retrieval.backend.kind import KindSettings
from retrieval.kinds.checks import Share

# Limited, so that an episode's text and sources always fit in a record.
_SmallCount = Annotated[int, partial(check_count, most=1000)]


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings(KindSettings):
    """Pass in `Memory(kind_settings=[...])`. Changing them rewrites no existing summary."""

    sentences: _SmallCount = 5  # in a default summary
    max_topic_size: _SmallCount = 20  # episodes; 1 means no topics
    topic_similarity: Share = 0.5  # the cosine to a topic at which an episode joins it
    topic_word_similarity: Share = 0.2  # the same for word vectors, used without embeddings
