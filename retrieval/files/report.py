"""What an import found and did."""

from dataclasses import dataclass
from typing import Any

from executors.records import Record


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """docs/importing.md describes each field."""

    found: int  # good records in the files
    imported: int  # those of them that the store has now; 0 in a dry run
    written: int  # those of them that were new or changed
    rows: int = 0  # of tables, in a tenant's export
    files: int
    formats: dict[str, int]  # how many records each recognised format gave
    sample: tuple[Record, ...]  # the first few, in a dry run
    skipped: tuple[str, ...]  # each item that `skip_bad` left out, with its place and cause
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "sample": [record.to_dict() for record in self.sample],
            "skipped": list(self.skipped),
            "notes": list(self.notes),
        }
