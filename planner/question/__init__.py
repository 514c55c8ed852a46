"""Reads a question: its class, its topic, and the people, times and sides that it names."""
