"""What `evaluate` returns: the results, and their forms as text, JSON and files."""

import os
from pathlib import Path
from typing import Any

from retrieval.evaluation.files import save
from retrieval.evaluation.results import Results
from retrieval.evaluation.summary import to_dict
from retrieval.evaluation.text import render


class Report(Results):
    """Print it, ask it for figures, or narrow it with `by`."""

    def to_dict(self) -> dict[str, Any]:
        """Every figure and every ranking, as JSON values."""
        return to_dict(self)

    def save(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write JSON, text, TREC files and a chart. Returns notes on what could not be made."""
        return save(self, Path(folder))

    def __str__(self) -> str:
        return render(self)
