"""English time phrases, found in text and resolved to windows.

`tokens` splits the text, `lexicon` lists what each token can mean, and `guards` removes the
meanings that its context rules out. `chart` combines the tokens by the rules in `grammar`, whose
meanings are in `named`, `holidays`, `relative` and `spans`. `finder` keeps the longest matches.
"""

from planner.question.timephrases.finder import TimePhrase, find_time_phrases

__all__ = ["TimePhrase", "find_time_phrases"]
