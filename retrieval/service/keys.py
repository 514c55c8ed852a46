"""Makes, finds and revokes keys. The store holds a hash of each, and never the key."""

import hmac
import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from hashlib import sha256
from operator import attrgetter
from typing import Any

from executors.drivers.steps import Steps
from planner.checks import check_name
from planner.visibility import Viewer
from retrieval.backend import Backend, TenantStore
from retrieval.backend.tenant_store import INTERNAL_TENANT, NotFoundError

_NAMESPACE = "service.keys"
_KEY = re.compile(r"rp_([a-z0-9]{1,32})_[0-9a-f]{64}")
# Replicas that start together all write this row, so only one of them makes the first key.
_FIRST_ID = "first"


class Role(StrEnum):
    READER = "reader"
    WRITER = "writer"
    BRAIN_ADMIN = "brain_admin"


@dataclass(frozen=True, kw_only=True)
class ApiKey:
    """What a key stands for. Its `id` is a part of the key, and no secret."""

    id: str
    tenant: str
    user: str
    groups: tuple[str, ...]
    role: Role
    created: str  # ISO 8601, like `revoked`
    revoked: str | None = None


class Keys:
    def __init__(self, backend: Backend) -> None:
        self._store = TenantStore(backend, INTERNAL_TENANT)

    def create(self, tenant: str, user: str, groups: Iterable[str], role: Role) -> Steps[str]:
        id = secrets.token_hex(6)
        secret, row = self._new(id, tenant, Viewer.of(check_name("user", user), groups), role)
        return self._store.change_state(_NAMESPACE, lambda _: ({id: row}, secret), id)

    def create_first(self, tenant: str) -> Steps[str | None]:
        """An admin's key, or None if the store has ever had a key."""
        secret, row = self._new(_FIRST_ID, tenant, Viewer("admin"), Role.BRAIN_ADMIN)
        return self._store.change_state(
            _NAMESPACE, lambda rows: ({}, None) if rows else ({_FIRST_ID: row}, secret)
        )

    def find(self, secret: str) -> Steps[ApiKey | None]:
        """None for a key that is unknown or revoked."""
        if not (match := _KEY.fullmatch(secret)):
            return None
        row = yield from self._store.state_row(_NAMESPACE, match[1])
        if row is None or not hmac.compare_digest(row.value["sha256"], digest(secret)):
            return None
        key = _read(row.value)
        return None if key.revoked else key

    def all(self) -> Steps[list[ApiKey]]:
        """The oldest first, revoked ones too."""
        rows = yield from self._store.read_state(_NAMESPACE)
        return sorted(map(_read, rows.values()), key=attrgetter("created", "id"))

    def ping(self) -> Steps[object]:
        """The least read that shows the store to be there."""
        return self._store.state_rows(_NAMESPACE, _FIRST_ID)

    def revoke(self, id_or_key: str) -> Steps[ApiKey]:
        given = check_name("the key's id", id_or_key).strip()
        # Even a key that was cut short must not be quoted in the error.
        id, now = given.removeprefix("rp_").partition("_")[0], self._now()

        def revoked(rows: dict[str, Any]) -> tuple[dict[str, Any], ApiKey]:
            if id not in rows:
                raise NotFoundError(f"there is no key with id {id[:12]!r}: see 'keys list'")
            key = _read(rows[id])
            key = replace(key, revoked=key.revoked or now)
            return {id: rows[id] | {"revoked": key.revoked}}, key

        return self._store.change_state(_NAMESPACE, revoked, id)

    def _new(self, id: str, tenant: str, who: Viewer, role: Role) -> tuple[str, dict[str, Any]]:
        secret, tenant = f"rp_{id}_{secrets.token_hex(32)}", check_name("tenant", tenant)
        key = ApiKey(
            id=id, tenant=tenant, user=who.name, groups=who.groups, role=role, created=self._now()
        )
        return secret, asdict(key) | {"sha256": digest(secret)}

    def _now(self) -> str:
        return self._store.backend.now().isoformat(timespec="seconds")


def digest(secret: str) -> str:
    """A key has 256 random bits, so unlike a password it needs no salt and no slow hash."""
    return sha256(secret.encode()).hexdigest()


def _read(row: Mapping[str, Any]) -> ApiKey:
    plain = {name: row[name] for name in ("id", "tenant", "user", "created", "revoked")}
    return ApiKey(**plain, groups=tuple(row["groups"]), role=Role(row["role"]))
