"""`memory.tables`: stores the typed rows of agents' runs, which `retrieval.tables` defines."""

from retrieval.runs.operations import Tables
from retrieval.runs.reading import RowPage

__all__ = ["RowPage", "Tables"]
