"""Finds the records in JSON values: rows, chat messages, conversations, and lists of them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from planner.checks import refusal
from retrieval.files.columns import Columns, merged_metadata
from retrieval.files.entries import Entry, located
from retrieval.files.json_document import Located

_TEXT_PARTS = ("text", "input_text", "output_text")


class _Place(NamedTuple):
    name: str
    line: int
    items: tuple[int, ...] = ()  # a whole file can be on one line

    def item(self, number: int, value: object) -> "_Place":
        if isinstance(value, Located) and value.line != self.line:
            return _Place(self.name, value.line)
        return self._replace(items=(*self.items, number))

    def __str__(self) -> str:
        return f"{self.name}, line {self.line}" + "".join(f", item {n}" for n in self.items)


class Objects:
    """The values of one file."""

    def __init__(self, name: str, columns: Columns, notes: Counter[str]) -> None:
        self._name = name
        self._columns = columns
        self._notes = notes
        self._openings: Counter[str] = Counter()
        self._loose_thread: str | None = None  # of messages that stand in no conversation

    def entries(self, value: object, line: int, *, native: bool = False) -> Iterator[Entry]:
        return self._entries(value, _Place(self._name, line), native)

    def _entries(self, value: object, place: _Place, native: bool = False) -> Iterator[Entry]:
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                at = place.item(number, item)
                if isinstance(item, list) and item and _is_message(_as_object(item[0], at)):
                    yield from self._conversation({}, item, at)
                else:
                    yield from self._entries(item, at)
            return
        row = _as_object(value, place)
        if _is_message(row):
            if fields := self._message(row, place):
                self._loose_thread = self._loose_thread or self._new_thread(fields["text"])
                yield Entry(str(place), _in_thread(fields, self._loose_thread))
        elif lists := self._lists_in(row):
            # A table of all users, say, is too much to copy into every message.
            tables = [name for name in row if name not in lists and _is_table(row[name])]
            self._notes["lists of objects with no text, skipped"] += len(tables)
            own = {name: row[name] for name in row if name not in (*lists, *tables)}
            for name in lists:
                if _names_messages(name) or _is_message(row[name][0]):
                    yield from self._conversation(own, row[name], place)
                else:
                    yield from self._entries(row[name], place)
        else:
            with located(str(place)):
                fields = self._columns.fields(row, native=native)
                if "text" not in self._columns.sources(row):
                    raise self._columns.no_text(row)
            yield Entry(str(place), fields, native)

    def _lists_in(self, row: dict[str, Any]) -> list[str]:
        """The members that hold records, unless the object is one."""
        if "text" in self._columns.sources(row) and not _has_messages(row):
            return []
        lists = {name: value for name, value in row.items() if isinstance(value, list)}
        of_objects = [name for name, each in lists.items() if _is_table(each)]
        return [
            name
            for name, items in lists.items()
            if _names_messages(name)
            or of_objects == [name]
            or (name in of_objects and self._holds_text(items[0]))
        ]

    def _holds_text(self, row: dict[str, Any]) -> bool:
        return "text" in self._columns.sources(row) or _has_messages(row)

    def _conversation(
        self, row: dict[str, Any], items: list[Any], place: _Place
    ) -> Iterator[Entry]:
        """Its own fields, such as a title or a time, are the defaults of its messages."""
        with located(str(place)):
            shared = self._columns.fields(row)
        # A ticket's description, for one, opens its thread.
        own: dict[str, Any] = {x: shared.pop(x) for x in ("text", "vector") if x in shared}
        messages = [Entry(str(place), own)] if "text" in own else []
        for number, item in enumerate(items, 1):
            at = place.item(number, item)
            if fields := self._message(_as_object(item, at), at):
                messages.append(Entry(str(at), fields))
        if not messages:
            return
        opening = next((m for m in messages if m.fields.get("actor") != "system"), messages[0])
        id = shared.pop("id", None)
        thread = shared.get("thread") or id or self._new_thread(opening.fields["text"])
        for message in messages:
            said = _in_thread(message.fields, thread)
            fields = shared | said
            if "metadata" in shared:
                with located(message.place):
                    fields["metadata"] = merged_metadata(shared["metadata"], fields["metadata"])
            yield Entry(message.place, fields, known_by=said)

    def _message(self, row: dict[str, Any], place: _Place) -> dict[str, Any] | None:
        with located(str(place)):
            if "text" not in self._columns.sources(row) and not any(map(_is_tool_call, row)):
                raise self._columns.no_text(row)
            fields = self._columns.fields(row)
        fields["text"] = _text_of(fields.get("text", ""))
        if isinstance(fields["text"], str) and not fields["text"].strip():
            self._notes["messages with no text, skipped"] += 1
            return None
        return fields

    def _new_thread(self, opening: object) -> str:
        """A name that stays when the conversation grows, or others are added to the file."""
        digest = xxh3_64_hexdigest(ascii(opening).encode())[:8]
        self._openings[digest] += 1
        repeat = self._openings[digest]
        return f"{PurePath(self._name).stem}-{digest}" + f"-{repeat}" * (repeat > 1)


def _as_object(value: object, place: _Place) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise refusal(f"{place}: each item", 'an object like {"text": "..."}', value)
    return value


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _in_thread(message: dict[str, Any], thread: object) -> dict[str, Any]:
    fields = {"thread": thread} | message
    if "id" in fields:  # which may count from 1 in each conversation
        fields["id"] = f"{fields['thread']}:{fields['id']}"
    return fields


def _is_message(row: dict[str, Any]) -> bool:
    names = {name.casefold() for name in row}
    return "role" in names and (bool(names & {"content", "parts"}) or any(map(_is_tool_call, row)))


def _is_tool_call(name: str) -> bool:
    return name in ("tool_calls", "function_call")


def _names_messages(name: str) -> bool:
    return name.casefold() in ("messages", "chat_messages")


def _has_messages(row: dict[str, Any]) -> bool:
    return any(_names_messages(name) and isinstance(row[name], list) for name in row)


def _text_of(content: object) -> object:
    """A list of parts gives its text parts; images and tool calls have none."""
    if not isinstance(content, list):
        return content
    parts = (
        part.get("text")
        if isinstance(part, dict) and part.get("type", "text") in _TEXT_PARTS
        else part
        for part in content
    )
    return "\n\n".join(part for part in parts if isinstance(part, str) and part.strip())
