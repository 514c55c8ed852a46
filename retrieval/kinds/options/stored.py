"""The stored format of an option, which docs/options.md describes."""

import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from executors.errors import StoreError
from executors.stores.rows import Row
from planner.checks import check_count, check_name, check_share, check_text, refusal
from planner.errors import InputError
from planner.times import from_milliseconds, read_time
from retrieval.backend.kind import Reserved
from retrieval.kinds.checks import check_number
from retrieval.kinds.options import rules
from retrieval.kinds.options.rules import Outcomes
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.states import OptionState, tag_of

Fields = dict[str, Any]  # of a record's metadata; None removes one

OPTION = Reserved("option")
STATE_FIELDS = ("start_state", "final_state")

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
# Even with every character escaped, a payload leaves room for the states in a record's metadata.
MAX_PAYLOAD_LENGTH = 100_000


@dataclass(frozen=True, kw_only=True)
class Option:
    """A skill. `tau` is in seconds, and `outcomes` is None until one has been observed."""

    id: str
    description: str
    payload: bytes
    utility: float
    tau: float
    start_state: str | tuple[float, ...] | None
    final_state: str | tuple[float, ...] | None
    outcomes: Outcomes | None
    uses: int
    created: datetime
    renewed: datetime
    expired: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredOption:
    """An option decoded from its record, without what depends on the settings or the time."""

    row: Row
    id: str
    payload: bytes
    start: OptionState | None
    final: OptionState | None
    outcomes: Outcomes | None
    uses: int
    renewed: datetime

    def expired(self, settings: OptionSettings, now: datetime) -> bool:
        return settings.expire and (now - self.renewed).total_seconds() >= self._tau(settings)

    def option(self, settings: OptionSettings, now: datetime) -> Option:
        return Option(
            id=self.id,
            description=self.row.text,
            payload=self.payload,
            utility=rules.utility(self.payload, self.outcomes, settings),
            tau=self._tau(settings),
            start_state=self.start.given if self.start else None,
            final_state=self.final.given if self.final else None,
            outcomes=self.outcomes,
            uses=self.uses,
            created=from_milliseconds(self.row.time),
            renewed=self.renewed,
            expired=self.expired(settings, now),
        )

    def _tau(self, settings: OptionSettings) -> float:
        earned = settings.tau_factor * rules.utility(self.payload, self.outcomes, settings)
        return min(max(earned, settings.tau_min), settings.tau_max)


def check_id(value: object) -> str:
    """An option's id. The id of its record, which has a prefix, is accepted too."""
    id = check_name("id", value).removeprefix(OPTION.prefix)
    if id.startswith(OPTION.prefix):
        raise refusal("id", f"free of a second {OPTION.prefix!r}", value)
    return check_name("id", id)


def check_payload(value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise refusal("payload", "bytes", value)
    if len(payload := bytes(value)) > MAX_PAYLOAD_LENGTH:
        raise InputError(f"payload has {len(payload):,} bytes; the limit is {MAX_PAYLOAD_LENGTH:,}")
    return payload


def read(row: Row, model: str | None = None) -> StoredOption | None:
    """None if the record is not an option's. Texts keep only the vectors that `model` made."""
    fields = json.loads(row.metadata)
    if row.kind != OPTION.kind or not fields.keys() & {"payload", "payload_base64"}:
        return None
    try:
        return StoredOption(
            row=row,
            id=row.id.removeprefix(OPTION.prefix),
            payload=_payload(fields),
            start=_state(fields.get("start_state"), model),
            final=_state(fields.get("final_state"), model),
            outcomes=_outcomes(fields.get("outcomes")),
            uses=check_count("uses", fields["uses"]) if fields.get("uses") else 0,
            renewed=read_time(fields.get("renewed") or from_milliseconds(row.time), UTC),
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise StoreError(
            f"the metadata of {row.id!r} is no longer an option's ({type(error).__name__}: "
            f"{error}): mend or delete that record"
        ) from None


def readable_metadata(fields: Fields) -> Fields:
    """The metadata with each state reduced to its text, for the tools to show to a model."""
    states = (name for name in STATE_FIELDS if isinstance(fields.get(name), dict))
    return fields | {name: fields[name].get("text", "a vector") for name in states}


def payload_fields(payload: bytes) -> Fields:
    with suppress(UnicodeDecodeError):
        if not _CONTROL_CHARACTER.search(text := payload.decode()):
            return {"payload": text, "payload_base64": None}
    return {"payload": None, "payload_base64": b64encode(payload).decode()}


def state_field(state: OptionState | None) -> Fields | None:
    if state is None or state.vector is None:
        return {"text": state.text} if state else None
    if state.text is None:
        return {"float32": b64encode(state.vector.astype("<f4").tobytes()).decode()}
    vector = b64encode(state.vector.tobytes()).decode()
    return {"text": state.text, "tag": state.tag, "int8": vector}


def renewal_fields(option: StoredOption, now: datetime) -> Fields:
    """A process whose clock is behind must not undo another's renewal."""
    return {"renewed": max(option.renewed, now).isoformat()}


def _payload(fields: Fields) -> bytes:
    if "payload" in fields:
        return str.encode(fields["payload"])
    return b64decode(fields["payload_base64"], validate=True)


def _state(field: Fields | None, model: str | None) -> OptionState | None:
    if field is None:
        return None
    if "float32" in field:
        if not np.isfinite(vector := _array(field["float32"], "<f4")).all():
            raise refusal("a state's vector", "finite", vector)
        return OptionState(None, vector)
    text = check_text("a state's text", field["text"])
    if model and field.get("tag") == tag_of(text, model):
        return OptionState(text, _array(field["int8"], "i1"), field["tag"])
    return OptionState(text)


def _array(encoded: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(b64decode(check_text("a state's vector", encoded)), dtype)


def _outcomes(field: Fields | None) -> Outcomes | None:
    if field is None:
        return None
    return Outcomes(
        count=check_count("count", field["count"]),
        reward=check_number("reward", field["reward"]),
        success=check_share("success", field["success"]),
    )
