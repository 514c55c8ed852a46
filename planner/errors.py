"""The errors that every layer shares."""


class RecallplanError(Exception):
    """Base of every error that recallplan raises."""


class InputError(RecallplanError, ValueError):
    """An argument, filter, record or file is not acceptable. Nothing was changed."""
