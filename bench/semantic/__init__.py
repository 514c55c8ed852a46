"""Measures the semantic cache tier: `python -m bench.semantic DATA`."""
