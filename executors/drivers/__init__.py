"""Runs an operation that is written once, as a generator, with or without an event loop."""
