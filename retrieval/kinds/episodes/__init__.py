"""Episodes: summaries of threads, and of groups of like threads."""

from retrieval.kinds.episodes.consolidation import consolidate
from retrieval.kinds.episodes.settings import EpisodeSettings

__all__ = ["EpisodeSettings", "consolidate"]
