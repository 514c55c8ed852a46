"""Turns the text of records and questions into terms, names and passages."""
