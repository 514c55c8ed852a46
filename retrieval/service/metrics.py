"""Prometheus metrics: what this replica has done, and what the store holds when it is scraped."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily

from executors.drivers.steps import Steps, call
from executors.errors import StoreError
from executors.observing import Observer
from executors.response import Response
from retrieval.backend import Backend, TenantStore
from retrieval.kinds.options import OptionSettings, rules, stored
from retrieval.service.events.outbox import Outbox
from retrieval.service.keys import Keys
from retrieval.service.policy.decisions import Decision
from retrieval.service.running import perform

NO_TENANT = ""  # of a request without a valid key, and of the service's own work

_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)  # seconds
_STORE_TIMEOUT = 4.0  # seconds; Prometheus gives up on a scrape after 10


class Metrics:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._registry = backend, CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._latency = Histogram(
            "recallplan_request_duration_seconds",
            "The time taken to answer a request.",
            ["tenant", "method", "route"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        self._requests = self._counter("requests", "Requests.", "method", "route", "status")
        self._decisions = self._counter("policy_decisions", "Allow, deny or error.", "decision")
        self.searches = self._counter("searches", "Searches, by coverage.", "coverage")
        self.cache = self._counter("search_cache", "Searches, by the cache's part.", "result")
        self.degraded = self._counter("degraded_searches", "Searches in which a part failed.")
        self.retries = self._counter("store_retries", "Attempts that were made again.")
        self.failures = self._counter("store_failures", "Operations that the store failed.")

    def answered(self, tenant: str, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(tenant, method, route, status).inc()
        self._latency.labels(tenant, method, route).observe(seconds)

    def decided(self, tenant: str, decision: Decision) -> None:
        outcome = "error" if decision.error else "allow" if decision.allow else "deny"
        self._decisions.labels(tenant, outcome).inc()

    def observer(self, tenant: str) -> Observer:
        return _TenantObserver(self, tenant)

    async def scrape(self) -> bytes:
        """The counters are most needed while the store is down, so that is no error here."""
        try:
            async with asyncio.timeout(_STORE_TIMEOUT):
                gauges = await perform(self._stored_gauges())
        except (StoreError, TimeoutError):
            gauges = []
        up = GaugeMetricFamily("recallplan_store_up", "Whether the store answered.", bool(gauges))
        return generate_latest(self._registry) + generate_latest(_Collected([up, *gauges]))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"recallplan_{name}", meaning, ["tenant", *labels], registry=self._registry)

    def _stored_gauges(self) -> Steps[list[GaugeMetricFamily]]:
        """For the tenants that have had a key. Listing all tenants would read every record."""
        options, utility, backlog = gauges = [
            GaugeMetricFamily(f"recallplan_{name}", meaning, labels=["tenant"])
            for name, meaning in (
                ("options", "Options that are stored."),
                ("option_utility_mean", "Their mean utility."),
                ("outbox_backlog", "Events that wait to be published."),
            )
        ]
        waiting = yield from Outbox(self._backend).backlog()
        for tenant in sorted({key.tenant for key in (yield from Keys(self._backend).all())}):
            utilities = yield from self._utilities(tenant)
            options.add_metric([tenant], len(utilities))
            backlog.add_metric([tenant], waiting.get(tenant, 0))
            if utilities:
                utility.add_metric([tenant], fmean(utilities))
            for counter in (self.degraded, self.retries, self.failures):
                counter.labels(tenant)  # a series that starts at 0 shows its first increase
        return gauges

    def _utilities(self, tenant: str) -> Steps[list[float]]:
        """Not from `options.list()`, which would load every tenant's search index."""
        settings = self._backend.settings_of(OptionSettings)
        rows = yield from TenantStore(self._backend, tenant).select(stored.OPTION.filter)
        options = filter(None, map(stored.read, rows))
        return (
            yield from call(list, (rules.utility(x.payload, x.outcomes, settings) for x in options))
        )


@dataclass(frozen=True)
class _TenantObserver(Observer):
    metrics: Metrics
    tenant: str

    def searched(self, response: Response) -> None:
        self.metrics.searches.labels(self.tenant, response.coverage).inc()
        self.metrics.cache.labels(self.tenant, response.cache).inc()
        if response.degraded:
            self.metrics.degraded.labels(self.tenant).inc()

    def store_retried(self) -> None:
        self.metrics.retries.labels(self.tenant).inc()

    def store_failed(self) -> None:
        self.metrics.failures.labels(self.tenant).inc()


@dataclass(frozen=True)
class _Collected:
    families: Iterable[GaugeMetricFamily]

    def collect(self) -> Iterable[GaugeMetricFamily]:
        return self.families
