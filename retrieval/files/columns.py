"""Decides which column of a row gives which field of a record."""

import json
import re
from collections.abc import Collection, Mapping
from enum import StrEnum
from functools import lru_cache
from typing import Any

from planner.checks import refusal
from planner.errors import InputError
from planner.fields import ADDED_FIELDS, LIST_NAMES, OWNER, RECORD_FIELDS, FieldType, Visibility
from retrieval.files.access import stated_access
from retrieval.files.dates import date_and_time, is_time_of_day
from retrieval.files.notes import Notes
from retrieval.writing.drafts import FIELD_NAMES

_SYNONYMS = {field.name: field.synonyms for field in RECORD_FIELDS}
_NAME_FIELDS = {field.name for field in RECORD_FIELDS if field.type is FieldType.NAME}
_LIST_SEPARATOR = re.compile(r"[,;|\n]")


class OtherColumns(StrEnum):
    """What to do with a column that maps to no record field."""

    METADATA = "metadata"
    IGNORE = "ignore"


class ColumnMapping:
    """`mapping` is from fields to columns; a field that is mapped to "" comes from none."""

    def __init__(
        self, mapping: Mapping[str, str], others: OtherColumns | None, notes: Notes
    ) -> None:
        for field in mapping.keys() - FIELD_NAMES:
            raise refusal("a field in --map", f"one of {', '.join(FIELD_NAMES)}", field)
        self._mapping = mapping
        self._others = others
        self.unmet = {column for column in mapping.values() if column}  # in no row so far
        self.kept: dict[str, None] = {}  # the columns that went into metadata, in order
        self._notes = notes

    @property
    def customised(self) -> bool:
        return bool(self._mapping or self._others)

    def sources(self, columns: Collection[str], *, synonyms: bool = True) -> dict[str, str]:
        """The column for each field that has one."""
        return dict(_sources(tuple(columns), tuple(self._mapping.items()), synonyms))

    def no_text(self, columns: Collection[str]) -> InputError:
        wanted = self._mapping.get("text") or "text"
        listed = ", ".join(repr(each[:40]) for each in list(columns)[:20]) or "none"
        return InputError(f"no column is named {wanted!r} (found {listed}): use --map text=COLUMN")

    def fields(self, row: Mapping[str, Any], *, native: bool = False) -> dict[str, Any]:
        """A `native` row may use only the record's field names, unless column options are set."""
        strict = native and not self.customised
        sources = self.sources(row, synonyms=not strict)
        self.unmet -= {self._mapping.get(field) for field in sources}
        # Other programs write "" for a missing value, and numbers for ids.
        rest = {name: value for name, value in row.items() if value is not None and value != ""}
        fields = {
            field: _as_field(field, value)
            for field, column in sources.items()
            if (value := rest.get(column)) is not None
        }
        rest = {name: value for name, value in rest.items() if name not in sources.values()}
        if day := next((name for name in rest if _folded(name) == "date"), None):
            time, is_named_time = fields.get("time"), _folded(sources.get("time", "")) == "time"
            # In a column of another name, 14.03.26 and 45123 are dates.
            if (is_named_time or ":" in str(time)) and is_time_of_day(time):
                fields["time"] = date_and_time(rest.pop(day), time)
            elif is_named_time and time is None:
                fields["time"] = rest.pop(day)  # this row has no time of day
        if strict and rest.pop(OWNER.name, None) is not None:  # as in a record's `to_dict`
            self._notes.add("owners, skipped, since the viewer who imports a record owns it")
        if not strict:
            fields |= self._access_in(rest, fields)
        if rest and strict:
            raise InputError(
                f"unknown field {next(iter(rest))!r}: use {', '.join(FIELD_NAMES)}, or pass "
                "--map FIELD=COLUMN or --other-columns metadata"
            )
        if rest and self._others is not OtherColumns.IGNORE:
            self.kept |= dict.fromkeys(rest)
            merged = fields["metadata"] = merged_metadata(rest, fields.get("metadata", {}))
            for name, value in rest.items():
                if merged[name] is not value and merged[name] != value:
                    self._notes.add("columns with a name that metadata has too, skipped", name)
        return fields

    def _access_in(self, rest: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
        """Unmapped columns stay in metadata too, where programs may already look for them."""
        cells = {x: v for k, v in rest.items() if (x := _folded(k)) in ("visibility", "audience")}
        cells = {name: value for name, value in cells.items() if name not in self._mapping}
        if "visibility" in fields:  # it is mapped, so a bad value is refused later
            is_shared = fields["visibility"] in (Visibility.GROUP, Visibility.ROOM)
            is_lacking = is_shared and "audience" in cells
            return {"audience": as_audience(cells["audience"])} if is_lacking else {}
        if not cells or "visibility" in self._mapping:
            return {}
        audience = fields.get("audience", cells.get("audience"))
        return stated_access(cells.get("visibility"), audience, as_audience, self._notes)


def as_audience(cell: object) -> object:
    return _as_field("audience", cell)


def merged_metadata(under: object, over: object) -> dict[str, Any]:
    if not isinstance(under, dict) or not isinstance(over, dict):
        raise refusal("metadata", "an object", over if isinstance(under, dict) else under)
    return under | over


@lru_cache(256)
def _sources(
    columns: tuple[str, ...], mapping: tuple[tuple[str, str], ...], synonyms: bool
) -> dict[str, str]:
    # A column is found by its exact name first, and failing that by its folded one.
    named = {_folded(each): each for each in reversed(columns)} | {each: each for each in columns}
    sources = {
        field: found
        for field, column in mapping
        if column and (found := named.get(column) or named.get(_folded(column)))
    }
    for field in FIELD_NAMES:
        # Another program's `keywords` column was metadata in format 1, and rows without an id are
        # known by their fields. So it stays metadata, or importing a file again would double it.
        if synonyms and field in ADDED_FIELDS:
            continue
        names = (field, *_SYNONYMS.get(field, ())) if synonyms else (field,)
        free = [named[n] for n in names if n in named and named[n] not in sources.values()]
        if free and field not in dict(mapping):
            sources[field] = free[0]
    return sources


def _as_field(field: str, value: object) -> object:
    if field in LIST_NAMES:
        items = _split(field, value) if isinstance(value, str) else value
        return list(map(_as_name, items if isinstance(items, list) else [items]))
    if field == "visibility" and isinstance(value, str):
        return value.strip().casefold()
    return _as_name(value) if field in _NAME_FIELDS else value


def _split(field: str, cell: str) -> object:
    if not cell.lstrip().startswith("["):
        return list(filter(None, map(str.strip, _LIST_SEPARATOR.split(cell))))
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise refusal(field, "a JSON list, or items separated by commas", cell) from None


def _as_name(value: object) -> object:
    """Data frames turn whole numbers into floats, which are exact only up to 2**53."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value) if type(value) is int else value


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
