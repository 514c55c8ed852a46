"""What every request shares: the memory, the keys, the policy, the limits and the metrics."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, TTLCache

from retrieval.extras import require
from retrieval.memory import AsyncMemory, operations_of
from retrieval.service.events.outbox import Outbox
from retrieval.service.keys import ApiKey, Keys, digest
from retrieval.service.limits import Limiter
from retrieval.service.metrics import Metrics
from retrieval.service.policy import Policy
from retrieval.service.policy.embedded import DEFAULT_POLICY, EmbeddedPolicy
from retrieval.service.policy.remote import RemotePolicy
from retrieval.service.running import perform
from retrieval.service.settings import ServiceSettings

KEY_CACHE_SECONDS = 2.0  # and so the longest that a revoked key still works
_CACHED_KEYS = _VOID_CLAIMS = 10_000


class KnownKey(NamedTuple):
    key: ApiKey
    memory: AsyncMemory  # its tenant, as its user may see it


@dataclass(frozen=True, kw_only=True)
class Service:
    settings: ServiceSettings
    memory: AsyncMemory
    keys: Keys
    policy: Policy
    limiter: Limiter
    metrics: Metrics
    outbox: Outbox | None  # None if events are off
    _known_keys: TTLCache[str, KnownKey] = field(
        default_factory=lambda: TTLCache(_CACHED_KEYS, KEY_CACHE_SECONDS)
    )
    # Claims of `retries.once` whose writes failed, and may be run again.
    void_claims: LRUCache[str, bool] = field(default_factory=lambda: LRUCache(_VOID_CLAIMS))

    async def recognise(self, secret: str) -> KnownKey | None:
        """A miss is not cached, so a new key works at once."""
        known = self._known_keys.get(hashed := digest(secret))
        if known is None and (key := await perform(self.keys.find(secret))):
            view = self.memory.for_tenant(key.tenant).as_viewer(key.user, groups=key.groups)
            known = self._known_keys[hashed] = KnownKey(key, view)
        return known


@asynccontextmanager
async def open_service(memory: AsyncMemory, settings: ServiceSettings) -> AsyncIterator[Service]:
    """Opens and closes `memory`. What can be checked without it comes first."""
    backend = operations_of(memory).backend
    async with AsyncExitStack() as stack:
        policy: Policy
        if settings.opa_url:
            policy = RemotePolicy(settings.opa_url, settings.opa_token)
            stack.push_async_callback(policy.close)
        else:
            policy = EmbeddedPolicy(Path(settings.opa_bundle_path or DEFAULT_POLICY).expanduser())
        relay = None
        if settings.kafka_brokers:
            require("confluent_kafka", "kafka")
            require("fastavro", "kafka")
            from retrieval.service.events.relay import Relay

            relay = Relay(backend, settings.kafka_brokers, settings.kafka_options or {})
        await stack.enter_async_context(memory)
        await perform(backend.vectoriser.warm_up())  # a wrong model should stop the start
        if relay:
            await stack.enter_async_context(relay.running())
        yield Service(
            settings=settings,
            memory=memory,
            keys=Keys(backend),
            policy=policy,
            limiter=Limiter(settings.rate_limit, settings.max_in_flight),
            metrics=Metrics(backend),
            outbox=Outbox(backend) if relay else None,
        )
