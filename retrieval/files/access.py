"""Who is to see an imported record: what its file says, the import's option, and the store."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from executors.records import Record
from executors.stores.rows import Row
from planner.checks import brief
from planner.errors import InputError
from planner.fields import AUDIENCE, PUBLIC, VISIBILITY, Visibility
from planner.visibility import Viewer, check_audience
from retrieval.files.notes import Notes

_REACH = {"private": 0, "group": 1, "room": 1, "public": 2}


class Access(NamedTuple):
    visibility: str = PUBLIC
    audience: tuple[str, ...] = ()

    @classmethod
    def of(cls, record: Record | Row) -> "Access":
        if isinstance(record, Row):
            return cls(record.visibility or PUBLIC, tuple(record.listed("audience")))
        return cls(record.visibility, record.audience)

    @classmethod
    def given(cls, visibility: object, audience: object) -> "Access | None":
        """Check a caller's options. None if there are none."""
        access = cls(
            PUBLIC if visibility is None else VISIBILITY.check(visibility),
            () if audience is None else AUDIENCE.check_list(audience),
        )
        check_audience(*access)
        return None if visibility is None else access

    @property
    def is_restricted(self) -> bool:
        return self.visibility != PUBLIC

    def applied_to(self, record: Record) -> Record:
        if self == Access.of(record):
            return record
        return replace(record, visibility=self.visibility, audience=self.audience)

    def check_seen_by(self, viewer: Viewer | None) -> None:
        """The next import has to find these records again, to compare them."""
        if viewer and self.audience and not viewer.sees(*self, viewer.name):
            raise InputError(
                f"the viewer would not see records for {brief(list(self.audience))}, so nothing "
                "was stored: add one of those groups with --group"
            )


PRIVATE = Access(Visibility.PRIVATE.value)


def narrowest(*choices: Access) -> Access:
    """Of two audiences, the first."""
    return min(choices, key=lambda each: _REACH[each.visibility])


def stated_access(
    visibility: object, audience: object, as_list: Callable[[Any], object], notes: Notes
) -> dict[str, Any]:
    """The fields that two columns, or keys of front matter, give without being mapped.

    Their names may mean something else, as in a visibility of "10 km", so nothing is refused.
    """
    if isinstance(visibility, list) and len(visibility) == 1:
        (visibility,) = visibility
    word = visibility.strip().casefold() if isinstance(visibility, str) else None
    if word not in _REACH:
        for name, value in (("visibility", visibility), ("audience", audience)):
            if value is not None:
                what = f"values of {name} that restrict nothing (--visibility does)"
                notes.add(what, brief(value))
        return {}
    access = Access(word)
    if word in (Visibility.GROUP, Visibility.ROOM):
        names: tuple[str, ...] = ()
        with suppress(InputError):
            names = () if audience is None else AUDIENCE.check_list(as_list(audience))
        if not names:
            notes.add("groups or rooms with no audience, taken as private")
        access = Access(word, names) if names else PRIVATE
    if access.is_restricted:
        notes.add("rows or notes that their own visibility restricts", access.visibility)
    return access._asdict()
