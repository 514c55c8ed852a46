"""Who may see a record. The rule is written once, as a filter that every store can run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from planner.checks import check_name, refusal
from planner.errors import InputError
from planner.fields import PUBLIC, Visibility
from planner.filters import AnyOf, Filter, having
from planner.lazy import lazy

MAX_GROUPS = 1000

IS_PUBLIC = having("visibility", "$in", None, PUBLIC)
_SHARED = (Visibility.GROUP.value, Visibility.ROOM.value)


@dataclass(frozen=True)
class Viewer:
    """Someone who shares a tenant. `groups` has their groups and rooms, sorted."""

    name: str
    groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: object, groups: object = ()) -> "Viewer":
        """Check what a caller gave."""
        if isinstance(groups, str | bytes) or not isinstance(groups, Iterable):
            raise refusal("groups", "a list of names", groups)
        names: set[str] = set()
        for each in groups:
            names.add(check_name("each of groups", each))
            if len(names) > MAX_GROUPS:
                raise InputError(f"a viewer may have at most {MAX_GROUPS:,} groups")
        return cls(check_name("the viewer's name", name), tuple(sorted(names)))

    @lazy
    def filter(self) -> Filter:
        """Matches the records that the viewer may see."""
        return Filter((AnyOf((IS_PUBLIC, *self._grants)),))

    @lazy
    def restricted(self) -> Filter:
        """Matches those of them that are not public."""
        return Filter((AnyOf(self._grants),))

    @lazy
    def _grants(self) -> tuple[Filter, ...]:
        private = having("visibility", "$eq", Visibility.PRIVATE.value)
        options = [
            private & having("owner", "$eq", self.name),
            # Only a direct message from the tables is private and has an audience: its recipients.
            private & having("audience", "$eq", self.name),
        ]
        if self.groups:
            shared = having("visibility", "$in", *_SHARED)
            options.append(shared & having("audience", "$in", *self.groups))
        return tuple(options)

    def sees(self, visibility: str | None, audience: Sequence[str], owner: str | None) -> bool:
        access = {"visibility": visibility, "audience": tuple(audience), "owner": owner}
        return self.filter.matches(access)


def check_audience(visibility: str, audience: Sequence[str]) -> None:
    """An audience on a public record would look like a restriction, and be none."""
    if visibility in _SHARED and not audience:
        raise InputError(
            f"visibility {visibility!r} needs an audience: the {visibility}s that see it"
        )
    if audience and visibility not in _SHARED:
        raise InputError(f"an audience needs visibility 'group' or 'room', not {visibility!r}")
