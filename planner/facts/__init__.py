"""Reads what a record states, so that a search can tell when a later one changes it."""
