"""Moves events from the outbox to Kafka: at least once, and in order for each option.

Replicas take turns, under a lease. A turn sends waves, each with at most one event of an option,
and waits for the brokers between them. An option's events go to two topics, so only that wait can
put its creation before its update.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import takewhile

from confluent_kafka import KafkaError, KafkaException, Producer

from executors.drivers.steps import Deadline, Steps, call
from executors.errors import StoreError
from planner.errors import InputError
from retrieval.backend import Backend
from retrieval.kinds.options.lease import leased
from retrieval.service.events.encoding import encode
from retrieval.service.events.outbox import OptionEvent, Outbox
from retrieval.service.running import perform

logger = logging.getLogger("recallplan.events")

# In seconds. A turn and its last wave must end before the lease does, which is after ten.
DELIVERY_TIMEOUT = 4.0
_TURN = 2.0
POLL_INTERVAL = 0.5
_LAST_TURN = 8.0

_WAVE = 100  # events


class Relay:
    def __init__(self, backend: Backend, brokers: Sequence[str], options: Mapping[str, str]):
        self._outbox, self._stopping = Outbox(backend), asyncio.Event()
        self._configuration = {
            **options,
            "bootstrap.servers": ",".join(brokers),
            "enable.idempotence": True,
            "delivery.timeout.ms": int(DELIVERY_TIMEOUT * 1000),
            "logger": logger,
        }
        try:
            self._producer = Producer(self._configuration)
        except KafkaException as error:
            raise InputError(f"KAFKA_OPTIONS: {error.args[0].str()}") from None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            self._stopping.set()
            with suppress(TimeoutError):  # what is left stays in the outbox
                await asyncio.wait_for(task, _LAST_TURN)

    async def _run(self) -> None:
        while not self._stopping.is_set():
            if not await self._try_turn():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), POLL_INTERVAL)
        await self._try_turn()

    async def _try_turn(self) -> bool:
        """Whether any event was published."""
        try:
            self._producer.poll(0)  # hands over the client's log, which would otherwise pile up
            await perform(self._outbox.settle_abandoned())
            if await perform(self._outbox.backlog()):
                return await perform(leased(self._outbox.store, self._turn()))
        except StoreError as error:
            logger.warning("events wait for the store: %s", error)
        except Exception:  # the relay must outlive any fault, or events would stop unnoticed
            logger.exception("events could not be published")
        return False

    def _turn(self) -> Steps[bool]:
        deadline, has_published = Deadline(_TURN), False
        while deadline.remaining and (wave := (yield from self._outbox.oldest(_WAVE))):
            delivered = yield from call(self._send, [each.event for each in wave])
            published = wave[:delivered]
            yield from self._outbox.remove(published)
            has_published |= bool(published)
            if published != wave:
                break
        return has_published

    def _send(self, wave: Sequence[OptionEvent]) -> int:
        """Returns how many events the brokers acknowledged, before the first that they did not."""
        delivered: set[str] = set()
        failures: list[object] = []

        def note(event: OptionEvent, error: KafkaError | None, message: object) -> None:
            if error:
                failures.append(error.str())
            else:
                delivered.add(event.id)

        for event in wave:
            try:
                self._producer.produce(
                    f"oak.option.{event.type}",
                    encode(event),
                    key=f"{event.tenant}/{event.option_id}",
                    headers={"event_id": event.id},
                    on_delivery=partial(note, event),
                )
            except KafkaException as error:
                failures.append(error.args[0].str())
        self._producer.flush(DELIVERY_TIMEOUT)
        if left := len(wave) - len(delivered):
            cause = failures[0] if failures else "no answer in time"
            logger.warning("Kafka did not take %d events, which will be retried: %s", left, cause)
            # The old producer may have failed for good, or may still send a message out of turn.
            self._producer.purge()
            self._producer = Producer(self._configuration)
        return len(list(takewhile(lambda event: event.id in delivered, wave)))
