"""Measures what `graph.extract` adds on untitled notes: `python -m bench.extraction DATA`."""
