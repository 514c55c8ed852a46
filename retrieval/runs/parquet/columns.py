"""Converts a table's rows to Arrow columns, and back.

A file has the table's columns and three more. It leaves `bucket` to the name of its folder, as
Hive does, since pyarrow refuses a folder whose files repeat it.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from planner.errors import InputError
from retrieval.runs.parquet.shapes import (
    ENTRY_KEYS,
    Fitting,
    ListShape,
    MapShape,
    Shape,
    StructShape,
    restored,
    widened,
)
from retrieval.runs.reading import ReadRow
from retrieval.tables import ColumnDescriptor, ColumnType, TableDescriptor, json_dumps_canonical

RUN = "run"
OWNER = "owner"
ORIGINAL = "original_json"  # the structs of a row that their types cannot hold exactly

_SCALAR_SHAPES: dict[ColumnType, Shape] = {
    ColumnType.STRING: str,
    ColumnType.INT64: int,
    ColumnType.FLOAT64: float,
}
_SCALAR_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


class FileColumns:
    """The columns that all the files of one table share. Widen them for every row first."""

    def __init__(self, table: TableDescriptor) -> None:
        self._columns = [each for each in table.columns if each.name not in table.partitioning]
        self._shapes = {each.name: _declared_shape(each) for each in self._columns}
        self._nested = [each.name for each in self._columns if each.type not in _SCALAR_SHAPES]

    @property
    def depend_on_rows(self) -> bool:
        return bool(self._nested)

    def widen(self, rows: Sequence[ReadRow]) -> None:
        for name in self._nested:
            self._shapes[name] = widened(self._shapes[name], (row.values[name] for row in rows))

    def schema(self) -> pa.Schema:
        own = (
            pa.field(x.name, _arrow_type(self._shapes[x.name]), x.nullable) for x in self._columns
        )
        run = pa.field(RUN, pa.string(), nullable=False)
        return pa.schema([run, *own, (OWNER, pa.string()), (ORIGINAL, pa.string())])

    def fitted(self, row: ReadRow) -> dict[str, Any]:
        cells, originals = row.values | {RUN: row.place.run, OWNER: row.owner}, {}
        for name in self._nested:
            fitting = Fitting()
            cells[name] = fitting.fitted(row.values[name], self._shapes[name])
            if not fitting.is_exact:
                originals[name] = row.values[name]
        if originals:
            cells[ORIGINAL] = json_dumps_canonical(originals)
        return cells


def _declared_shape(column: ColumnDescriptor) -> Shape:
    struct = StructShape(tuple((each.name, _declared_shape(each)) for each in column.fields))
    nested: dict[ColumnType, Shape] = {
        ColumnType.STRUCT: struct,
        ColumnType.STRUCT_LIST: ListShape(struct),
        ColumnType.STRING_LIST: ListShape(str),
    }
    return (_SCALAR_SHAPES | nested)[column.type]


def _arrow_type(shape: Shape) -> pa.DataType:
    match shape:
        case ListShape(item):
            return pa.list_(_arrow_type(item))
        case MapShape(item):
            return pa.map_(pa.string(), _arrow_type(item))
        case StructShape(()):
            return _arrow_type(MapShape(None))
        case StructShape(fields):
            return pa.struct([(key, _arrow_type(each)) for key, each in fields])
        case type() if shape in _SCALAR_TYPES:
            return _SCALAR_TYPES[shape]
    return pa.string()


def row_reader(schema: pa.Schema) -> Callable[[Mapping[str, Any], str], dict[str, Any]]:
    """A function from what `to_pylist` gives to a row without its nulls, for any tool's file."""
    read_cells = _reader(pa.struct(schema))

    def read(cells: Mapping[str, Any], place: str) -> dict[str, Any]:
        row: dict[str, Any] = read_cells(cells)
        if (text := row.pop(ORIGINAL, None)) is not None:
            originals = _parsed(text, place).items()
            row |= {name: restored(row[name], each) for name, each in originals if name in row}
        return row

    return read


def _parsed(text: Any, place: str) -> dict[str, Any]:
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{place}: {ORIGINAL} is not a JSON object") from None


def _reader(type: pa.DataType) -> Callable[[Any], Any]:
    """A function from a value of this type, which is not null, to plain JSON types."""
    if pa.types.is_struct(type):
        fields = {field.name: _reader(field.type) for field in type}
        return lambda value: {k: fields[k](each) for k, each in value.items() if each is not None}
    if pa.types.is_map(type):
        item = _nullable_reader(type.item_type)
        return lambda value: {key: item(each) for key, each in value}
    if pa.types.is_nested(type) and _is_entry(type.value_type):
        item = _nullable_reader(type.value_type.field("value").type)
        return lambda value: {each["key"]: item(each["value"]) for each in value}
    if pa.types.is_nested(type):
        item = _nullable_reader(type.value_type)
        return lambda value: list(map(item, value))
    if pa.types.is_decimal(type):  # which DuckDB gives to a number like 1.5
        return float if type.scale else int
    return lambda value: value


def _nullable_reader(type: pa.DataType) -> Callable[[Any], Any]:
    read = _reader(type)
    return lambda value: None if value is None else read(value)


def _is_entry(type: pa.DataType) -> bool:
    return bool(pa.types.is_struct(type)) and tuple(field.name for field in type) == ENTRY_KEYS
