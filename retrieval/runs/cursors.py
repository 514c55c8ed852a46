"""A cursor holds a place in a table's order and names no row, so writes shift no page."""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode

from xxhash import xxh32_digest

from executors.stores.table_rows import RowPlace
from planner.checks import check_text, refusal

_NUMBERS = struct.Struct(">qqq")
_CHECKSUM_BYTES = 4


def write_cursor(table: str, place: RowPlace) -> str:
    packed = _NUMBERS.pack(*place[1:]) + place.run.encode()
    return urlsafe_b64encode(packed + xxh32_digest(table.encode() + packed)).decode()


def read_cursor(table: str, cursor: object) -> RowPlace:
    text = check_text("cursor", cursor).strip()
    try:
        packed = urlsafe_b64decode(text)[:-_CHECKSUM_BYTES]
        place = RowPlace(packed[_NUMBERS.size :].decode(), *_NUMBERS.unpack_from(packed))
        if text != write_cursor(table, place):
            raise ValueError
    except (ValueError, struct.error):
        raise refusal("cursor", f"exactly as an earlier page of {table} gave it", cursor) from None
    return place
