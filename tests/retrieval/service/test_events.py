"""Options' events, on librdkafka's mock cluster."""

import io
import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from itertools import count

import httpx
import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from fastavro import schemaless_reader
from fastavro.schema import fingerprint, to_parsing_canonical_form

from executors.drivers.steps import call, run
from retrieval import InputError, Memory, StoreError
from retrieval.backend import TenantStore
from retrieval.kinds.options import lease
from retrieval.kinds.options.repository import OptionRepository
from retrieval.memory import operations_of
from retrieval.service.events import outbox, relay
from retrieval.service.events.recording import RecordedOptions
from tests.retrieval.service.support import (
    PATIENCE_SECONDS,
    base64,
    client_of,
    detail_of,
    eventually,
    ok,
    served,
    served_by_command,
)
from tests.servers.databases import empty_store

SCHEMAS = {
    f"oak.option.{type.lower()}": json.loads(
        (files("retrieval.service.events") / f"Option{type}.avsc").read_text()
    )
    for type in ("Created", "Updated")
}
# In a process of its own, so that a test can freeze it.
CLUSTER = """
import sys
from confluent_kafka import Producer

cluster = Producer({"test.mock.num.brokers": 3})
for topic in sys.argv[1:]:
    brokers = cluster.list_topics(topic).brokers.values()
print(*(f"{each.host}:{each.port}" for each in brokers), flush=True)
sys.stdin.read()
"""


class Kafka:
    def __init__(self, process):
        self._process, self._seen = process, []
        self.brokers = tuple(process.stdout.readline().split())
        settings = {"bootstrap.servers": ",".join(self.brokers), "group.id": "tests"}
        self.consumer = Consumer(settings | {"fetch.wait.max.ms": 20, "enable.auto.commit": False})
        self.consumer.assign(
            [TopicPartition(x, n, OFFSET_BEGINNING) for x in SCHEMAS for n in range(4)]
        )

    @contextmanager
    def down(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def events(self, tenant, until):
        """The tenant's events without repeats, once `until` accepts them."""

        def read():
            self._seen += [_decoded(x) for x in self.consumer.consume(500, 0.02) if not x.error()]
            found = list({x["id"]: x for x in self._seen if x["tenant_id"] == tenant}.values())
            return until(found) and found

        return eventually(read)


def _decoded(message):
    schema, value = SCHEMAS[message.topic()], message.value()
    assert value[:2] == b"\xc3\x01"
    assert value[2:10].hex() == fingerprint(to_parsing_canonical_form(schema), "CRC-64-AVRO")
    record = schemaless_reader(io.BytesIO(value[10:]), schema)
    id, sent = dict(message.headers())["event_id"], message.timestamp()[1]
    return record | {"type": schema["name"], "id": id, "sent": sent}


@pytest.fixture(scope="module")
def kafka():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER, *SCHEMAS], **pipes) as process:
        try:
            yield (cluster := Kafka(process))
            cluster.consumer.close()
        finally:
            process.kill()


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(relay, "POLL_INTERVAL", 0.05)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(outbox, "ABANDONED_AFTER", 0.2)
    monkeypatch.setattr(lease, "_TIMEOUT", 0.2)


def create(client, id="a", payload=b"0"):
    return client.post("/oak/option/create", json={"option_id": id, "payload": base64(payload)})


def update(client, payload, id="a"):
    return client.put(f"/oak/option/{id}", json={"payload": base64(payload)})


def updates(events, id="a"):
    return [x["payload"] for x in events if (x["type"], x["option_id"]) == ("OptionUpdated", id)]


def drained(server):
    eventually(lambda: not server.run(server.service.outbox.backlog()))


def test_each_creation_and_update_gives_one_event(kafka, tenant):
    started = time.time_ns() // 10**6
    with served(kafka_brokers=kafka.brokers) as server:
        admin, reader = server.client(tenant=tenant), server.client("reader", tenant)
        ok(create(admin, payload=b"\0\xff"))
        ok(create(admin, payload=b"\0\xff"))  # a retry
        assert detail_of(update(reader, b"refused"), 403)
        assert detail_of(update(admin, b"unknown", id="b"), 404)
        ok(update(admin, b"1"))
        ok(admin.post("/oak/observe", json={"option_id": "a", "rewards": [1]}))
        skill = {"description": "Boil", "payload": base64(b"learnt"), "rewards": [1]}
        (learnt,) = ok(admin.post("/oak/observe", json=skill))["plan"]
        drained(server)

    events = kafka.events(tenant, lambda found: len(found) >= 4)
    assert sorted((x["type"], x["payload"], x["option_id"]) for x in events) == [
        ("OptionCreated", b"\0\xff", "a"),
        ("OptionCreated", b"learnt", learnt),
        *[("OptionUpdated", b"1", "a")] * 2,
    ]
    assert all(started <= x["timestamp"] <= time.time_ns() // 10**6 for x in events)


def test_without_brokers_nothing_is_queued(server, admin, tenant):
    ok(create(admin))

    assert server.metric("recallplan_outbox_backlog", tenant=tenant) == 0


def test_events_wait_for_a_broker_that_is_down_and_keep_their_order(
    kafka, tenant, monkeypatch, caplog
):
    monkeypatch.setattr(relay, "DELIVERY_TIMEOUT", 0.5)
    payloads = [b"%d" % n for n in range(1, 11)]
    with served(kafka_brokers=kafka.brokers) as server:
        admin = server.client(tenant=tenant)
        with kafka.down():
            for id in "ab":
                ok(create(admin, id))
                for payload in payloads:
                    ok(update(admin, payload, id))
            eventually(lambda: "Kafka did not take" in caplog.text)
            assert server.metric("recallplan_outbox_backlog", tenant=tenant) == 22
            monkeypatch.undo()

        events = kafka.events(tenant, lambda found: len(found) == 22)
        drained(server)

    assert updates(events, "a") == updates(events, "b") == payloads
    of_a = {x["payload"]: x["sent"] for x in events if x["option_id"] == "a"}
    assert of_a[b"0"] < of_a[b"1"]  # on two topics, so the second had to wait for the first


def test_no_acknowledged_change_is_lost_through_a_kill(kafka, tenant, tmp_path, impatient):
    store, acknowledged = tmp_path / "agent.db", {id: [] for id in "abc"}
    with served(store) as server:
        key = server.key(tenant=tenant)

    def keep_updating(url, id):
        with client_of(url, key) as client, suppress(httpx.TransportError):
            ok(create(client, id))
            for payload in (b"%d" % n for n in count(1)):
                ok(update(client, payload, id))
                acknowledged[id].append(payload)

    flags = ("--enable-oak", f"--kafka-brokers={','.join(kafka.brokers)}")
    with (
        ThreadPoolExecutor() as pool,
        served_by_command(store, *flags, stderr=subprocess.DEVNULL) as (_, url),
    ):
        writers = [pool.submit(keep_updating, url, id) for id in acknowledged]
        kafka.events(tenant, lambda found: len(found) > 10)
    assert [writer.exception() for writer in writers] == [None] * 3

    with served(store, kafka_brokers=kafka.brokers) as server:
        options = ok(server.client_with(key).get("/oak/model"))["options"]
        stored = {x["id"]: x["payload"] for x in options}
        # Even a change that the kill left unacknowledged has its event, if it was stored.
        events = kafka.events(
            tenant,
            lambda found: all(stored[id] in map(base64, updates(found, id)) for id in stored),
        )

    for id, payloads in acknowledged.items():
        assert updates(events, id)[: len(payloads)] == payloads
        assert base64(updates(events, id)[-1]) == stored[id]


@pytest.mark.parametrize("is_applied", [False, True])
def test_an_interrupted_change_has_an_event_only_if_it_was_applied(
    kafka, tenant, monkeypatch, impatient, is_applied
):
    edit = OptionRepository.edit

    def interrupted(*arguments):
        if is_applied:
            yield from edit(*arguments)
        raise StoreError("the connection was lost")

    with served(kafka_brokers=kafka.brokers) as server:
        admin = server.client(tenant=tenant)
        ok(create(admin))
        with monkeypatch.context() as patch:
            patch.setattr(OptionRepository, "edit", interrupted)
            assert detail_of(update(admin, b"in doubt"), 503)
        ok(update(admin, b"next"))

        events = kafka.events(tenant, lambda found: b"next" in updates(found))

    assert updates(events) == [b"in doubt"] * is_applied + [b"next"]


def test_a_retried_creation_is_acknowledged_only_once_it_has_its_event(
    kafka, tenant, monkeypatch, impatient
):
    put = OptionRepository.put

    def interrupted(*arguments):
        yield from put(*arguments)
        raise StoreError("the connection was lost")

    monkeypatch.setattr(OptionRepository, "put", interrupted)
    with served(kafka_brokers=kafka.brokers) as server:
        admin = server.client(tenant=tenant)
        assert detail_of(create(admin), 503)
        ok(create(admin))
        ok(admin.delete("/v1/records/~option:a"))

        assert [each["type"] for each in kafka.events(tenant, bool)] == ["OptionCreated"]


def test_a_long_backlog_makes_no_step_read_more(monkeypatch):
    read, state_rows = [], TenantStore.state_rows

    def counting(*arguments):
        rows = yield from state_rows(*arguments)
        read.append(len(rows))
        return rows

    with Memory(":memory:", embedder=None) as memory:
        operations = operations_of(memory)
        queue = outbox.Outbox(operations.backend)
        for id in [*"abcab", *map(str, range(50))]:
            RecordedOptions(operations, queue).create("skill", b"x", id=id)
        monkeypatch.setattr(TenantStore, "state_rows", counting)

        wave = run(queue.oldest(10))
        run(queue.remove(wave[:2]))
        run(queue.remove(wave))  # by a relay that was taken for dead

        assert [each.event.option_id for each in wave] == ["a", "b", "c"]
        assert [each.event.option_id for each in run(queue.oldest(4))] == ["c", "a", "b", "0"]
        assert run(queue.backlog()) == {"default": 53}
        assert sum(read) < 20


def test_a_writer_that_was_taken_for_dead_leaves_consumers_up_to_date(
    kafka, tenant, tmp_path, monkeypatch, impatient
):
    edit, stalled, resume = OptionRepository.edit, threading.Event(), threading.Event()

    def stalling_once(*arguments):
        if not stalled.is_set():
            stalled.set()
            yield from call(resume.wait, PATIENCE_SECONDS)
        return (yield from edit(*arguments))

    monkeypatch.setattr(OptionRepository, "edit", stalling_once)
    with ExitStack() as stack:
        replicas = (served(tmp_path / "agent.db", kafka_brokers=kafka.brokers) for _ in "ab")
        one, other = (stack.enter_context(each).client(tenant=tenant) for each in replicas)
        ok(create(one))
        late = stack.enter_context(ThreadPoolExecutor()).submit(update, one, b"late")
        stack.callback(resume.set)
        assert stalled.wait(PATIENCE_SECONDS)
        ok(update(other, b"overtook"))
        resume.set()

        assert "may have been applied" in detail_of(late.result(), 503)
        events = kafka.events(tenant, lambda found: len(found) == 3)
        assert updates(events) == [b"overtook", b"late"]
        assert ok(one.get("/oak/model"))["options"][0]["payload"] == base64(b"late")


def test_replicas_publish_in_the_order_in_which_the_changes_were_made(
    kafka, tenant, replicated_store, monkeypatch
):
    edit, applied = OptionRepository.edit, []

    def noting(*arguments):
        changed = yield from edit(*arguments)
        applied.append(changed.payload)
        yield from call(time.sleep, 0.05 * (len(applied) % 2))  # lets an unordered writer overtake
        return changed

    monkeypatch.setattr(OptionRepository, "edit", noting)
    with ExitStack() as stack:
        store = empty_store(replicated_store)
        replicas = [stack.enter_context(served(store, kafka_brokers=kafka.brokers)) for _ in "ab"]
        clients = [each.client(tenant=tenant) for each in replicas]
        ok(create(clients[0]))
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda n: ok(update(clients[n % 2], b"%d" % n)), range(10)))

        events = kafka.events(tenant, lambda found: len(found) == 11)

    assert updates(events) == applied


def test_a_bad_kafka_option_stops_the_start_by_name(kafka):
    bad = served(kafka_brokers=kafka.brokers, kafka_options={"lingerr.ms": "1"})

    with pytest.raises(InputError, match=r"KAFKA_OPTIONS: .*lingerr\.ms"), bad:
        pass
