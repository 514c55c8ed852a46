"""Fits the default weights again: `python -m bench.fit DATA`. docs/ranking.md has the method."""
