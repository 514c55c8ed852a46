"""Exports a tenant's tables as Parquet, and loads them back. Only this folder needs pyarrow."""

from retrieval.extras import require


def require_pyarrow() -> None:
    """Call this before importing `columns` or `files`."""
    require("pyarrow", "tables")
    require("pyarrow.parquet", "tables")
