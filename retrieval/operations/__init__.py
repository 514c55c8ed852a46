"""A tenant's operations as generator steps, and the adapters that turn steps into methods."""

from retrieval.operations.tenant import NotFoundError as NotFoundError
from retrieval.operations.tenant import Operations as Operations
