"""The settings of episodes."""

from dataclasses import dataclass

from planner.checks import check_count, check_share
from retrieval.backend.kind import KindSettings

_MOST = 1000  # so that an episode's text and sources always fit in a record


@dataclass(frozen=True, kw_only=True)
class EpisodeSettings(KindSettings):
    """Pass in `Memory(kind_settings=[...])`. Changing them rewrites no existing summary."""

    sentences: int = 5  # in a default summary
    max_topic_size: int = 20  # episodes; 1 means no topics
    topic_similarity: float = 0.5  # the cosine to a topic at which an episode joins it
    topic_word_similarity: float = 0.2  # the same for word vectors, used without embeddings

    def __post_init__(self) -> None:
        for name in ("sentences", "max_topic_size"):
            check_count(name, getattr(self, name), _MOST)
        for name in ("topic_similarity", "topic_word_similarity"):
            check_share(name, getattr(self, name))
