"""The lines of an export: a header, records, state, rows and an end. See docs/importing.md."""

import base64
import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC
from typing import IO, Any, NamedTuple

import numpy as np

from executors.records import Record
from executors.stores.base import StateEdit
from executors.stores.corrections import packed_corrections
from executors.stores.rows import Row
from planner.checks import check_count, check_name, check_text
from planner.errors import InputError
from planner.fields import LABEL_NAMES, LISTS, OWNER, VISIBILITY
from planner.times import read_time
from retrieval.embedding.identity import Identity, exported, is_whole
from retrieval.files.lines import located, object_in
from retrieval.files.readers.base import Source
from retrieval.writing.drafts import stamp

FORMAT = "recallplan-export"
VERSION = 2

_LAST_POSITION = 2**63 - 1


class RowLine(NamedTuple):
    """The unchecked line of a table's row, which `archived_rows` reads."""

    place: str
    fields: dict[str, Any]


def is_export(source: Source) -> bool:
    return FORMAT in source.first_line and _is_header(object_in(source.first_line) or {})


def _is_header(line: Mapping[str, Any]) -> bool:
    return line.get("format") == FORMAT


class ExportWriter:
    """Writes a tenant as lines, which are ASCII and so safe on any terminal."""

    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._digest = hashlib.sha256()

    def header(self, tenant: str, model: Identity | None) -> None:
        model = model and exported(model)
        self._write({"format": FORMAT, "version": VERSION, "tenant": tenant, "model": model})

    def record(self, row: Row) -> None:
        fields = {name: each for name, each in row.record().to_dict().items() if each is not None}
        matrix = row.matrix()
        vectors = [] if matrix is None else [base64.b64encode(x.tobytes()).decode() for x in matrix]
        history = {"corrections": json.loads(row.corrections)} if row.corrections else {}
        self._write({"record": fields, "position": row.position, "vectors": vectors, **history})

    def state(self, namespace: str, name: str, value: object) -> None:
        self._write({"state": {"namespace": namespace, "name": name, "value": value}})

    def table_row(self, values: Mapping[str, Any], **labels: object) -> None:
        self._write({"row": values, **{name: each for name, each in labels.items() if each}})

    def end(self) -> None:
        self._write({"end": {"sha256": self._digest.hexdigest()}})

    def _write(self, value: object) -> None:
        line = json.dumps(value, separators=(",", ":")).encode() + b"\n"
        self._digest.update(line)
        self._out.write(line)


class ExportReader:
    """Yields an export's records, state and tables' rows, and at the end tests the checksum."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self._name = name
        self._digest = hashlib.sha256()
        self._lines = ((n, line.strip()) for n, line in enumerate(lines, 1) if line.strip())
        self.model: Identity | None = None

    def __iter__(self) -> Iterator[Row | StateEdit | RowLine]:
        for number, line in self._lines:
            place = f"{self._name}, line {number}"
            if (value := object_in(line)) is None:
                raise InputError(f"{place}: the export is damaged or cut off here")
            with located(place):
                if "end" in value:
                    return self._finish(value["end"])
                item = self._item(value, place)
            self._digest.update(line.encode() + b"\n")
            if item:
                yield item
        raise InputError(f"{self._name} is cut off: the export has no end line")

    def _item(self, line: dict[str, Any], place: str) -> Row | StateEdit | RowLine | None:
        try:
            if _is_header(line):
                self.model = _model(line)
                return None
            if "state" in line:
                state = line["state"]
                names = (check_name(each, state[each]) for each in ("namespace", "name"))
                return StateEdit(next(names), next(names), None, state["value"])
            return RowLine(place, line) if "row" in line else self._row(line)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"the export is damaged ({type(error).__name__}: {error})") from None

    def _row(self, line: dict[str, Any]) -> Row:
        fields = line["record"]
        labels = {name: check_text(name, fields[name]) for name in LABEL_NAMES if name in fields}
        labels |= {x.name: x.check(fields[x.name]) for x in (VISIBILITY, OWNER) if x.name in fields}
        # With no limit, since deleting records can lengthen another's `replaces`.
        unlimited = (each._replace(limit=sys.maxsize) for each in LISTS if each.name in fields)
        lists = {each.name: each.check_list(fields[each.name]) for each in unlimited}
        optional: dict[str, Any] = {**labels, **lists, "kind": check_name("kind", fields["kind"])}
        record = Record(
            id=check_name("id", fields["id"]),
            text=check_text("text", fields["text"]),
            time=read_time(fields["time"], UTC),
            expires=read_time(fields["expires"], UTC) if "expires" in fields else None,
            metadata=dict(fields["metadata"]),
            **optional,
        )
        vectors = [np.frombuffer(base64.b64decode(each), "<f4") for each in line["vectors"]]
        dimensions = self.model["dimensions"] if self.model else None
        if any(len(each) != dimensions or not np.isfinite(each).all() for each in vectors):
            raise InputError("the export is damaged: a vector does not fit its model")
        row = Row.of(record, stamp(), np.array(vectors) if vectors else None)
        if line.get("corrections"):
            row = row._replace(corrections=packed_corrections(line["corrections"]))
            row.uncorrected()  # which raises if they cannot be read
        return row._replace(position=check_count("position", line["position"], _LAST_POSITION))

    def _finish(self, end: object) -> None:
        if end != {"sha256": self._digest.hexdigest()}:
            raise InputError("the checksum is wrong: the export has been changed or damaged")
        if next(self._lines, None):
            raise InputError("more follows the end of the export: import each one by itself")


def _model(header: dict[str, Any]) -> Identity | None:
    if check_count("version", header["version"]) > VERSION:
        raise InputError(
            f"the export has version {header['version']}, and this release reads up to "
            f"{VERSION}: upgrade recallplan"
        )
    if not header["model"]:
        return None
    if not is_whole(model := exported(header["model"])):
        raise InputError("the export is damaged: its model's revision or recipe cannot be read")
    return model
