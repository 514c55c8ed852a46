"""Keeps a cluster's label as its members change. The state rows here are a stored format."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

NAMESPACE = "values"  # has a row for each axis

Members = dict[str, list[str]]  # experiences' ids, by label


class Clustering(TypedDict):
    """The last result for a domain, or for all of them (None)."""

    domain: str | None
    fingerprint: NotRequired[str]  # of the experiences and settings behind it
    clusters: Members
    dissolved: Members  # these get their labels back if they form again


class AxisState(TypedDict):
    next_label: int
    clusterings: list[Clustering]


def state_of(rows: Mapping[str, Any], axis: str) -> AxisState:
    state: AxisState = rows.get(axis, {"next_label": 0, "clusterings": []})
    return state


def clustering_for(state: AxisState, domain: str | None) -> Clustering:
    none: Clustering = {"domain": domain, "clusters": {}, "dissolved": {}}
    return next((each for each in state["clusterings"] if each["domain"] == domain), none)


def relabelled(
    state: AxisState, domain: str | None, fingerprint: str, groups: Sequence[list[str]]
) -> AxisState:
    """`state`, with `groups` as the domain's clusters."""
    before = clustering_for(state, domain)
    known = before["dissolved"] | before["clusters"]
    ranked = sorted(groups, key=lambda group: (-len(group), group))
    inherited = _inherited(known, ranked)
    clusters, next_label = {}, state["next_label"]
    for at, group in enumerate(ranked):
        if at in inherited:
            clusters[inherited[at]] = group
        else:
            clusters[str(next_label)] = group
            next_label += 1
    clustered = {id for group in groups for id in group}
    dissolved = {label: ids for label, ids in known.items() if clustered.isdisjoint(ids)}
    after = Clustering(
        domain=domain, fingerprint=fingerprint, clusters=clusters, dissolved=dissolved
    )
    others = [each for each in state["clusterings"] if each["domain"] != domain]
    return {"next_label": next_label, "clusterings": [*others, after]}


def _inherited(known: Members, groups: Sequence[list[str]]) -> dict[int, str]:
    """The old label that each group keeps, by the group's index.

    A group continues an old cluster if they share over half the members of the smaller one.
    The largest overlaps are matched first.
    """
    label_of = {id: label for label, ids in known.items() for id in ids}
    overlaps = Counter(
        (at, label_of[id]) for at, group in enumerate(groups) for id in group if id in label_of
    )
    inherited: dict[int, str] = {}
    for (at, label), shared in overlaps.most_common():
        is_same = 2 * shared > min(len(groups[at]), len(known[label]))
        if is_same and at not in inherited and label not in inherited.values():
            inherited[at] = label
    return inherited
