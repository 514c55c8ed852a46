"""The two ways in which an edit, a payload or a row can be wrong."""

from planner.errors import InputError


class GrammarError(InputError):
    """A word is not in the grammar, such as an unknown edge kind or visibility."""


class SchemaError(InputError):
    """A field is missing, is given where it has no place, or breaks a rule."""
