"""What can go wrong while a plan runs or a record is stored."""

from planner.errors import RecallplanError


class PassError(RecallplanError):
    """No pass could answer. `__cause__` is the first failure."""


class DeadlineError(RecallplanError, TimeoutError):
    """The timeout ran out before any pass had answered."""


class StoreError(RecallplanError):
    """The store cannot be opened, read or written."""


class ModelError(RecallplanError):
    """A model cannot be loaded, gave unusable output, or is not the store's model."""
