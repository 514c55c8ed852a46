"""Timings of the parts of a search, on made-up records: `pytest bench`."""
