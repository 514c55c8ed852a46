"""What can go wrong while a plan runs or a record is stored."""

from planner.errors import RecallplanError

IN_DOUBT = "; the write may have been applied"  # ends the message of such a StoreError


class PassError(RecallplanError):
    """No pass could answer. `__cause__` is the first failure."""


class DeadlineError(RecallplanError, TimeoutError):
    """The timeout ran out before any pass had answered."""


class StoreError(RecallplanError):
    """The store cannot be opened, read or written."""


class OutageError(StoreError):
    """A wait for the store ran out, as it would for each caller that is queued behind this one."""


class ModelError(RecallplanError):
    """A model cannot be loaded, gave unusable output, or is not the store's model."""


class DimensionError(ModelError):
    """A vector that the caller gave has another size than those that it is compared with."""
