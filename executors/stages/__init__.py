"""Pure functions on candidates: constraints, fusion, coverage, follow-ups and diversity."""
