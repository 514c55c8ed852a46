"""English time phrases, found in text and resolved to windows."""

from planner.timephrases.finder import TimePhrase, find_time_phrases

__all__ = ["TimePhrase", "find_time_phrases"]
