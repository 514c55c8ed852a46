"""`serve` and `keys`, as an operator runs them."""

import json
import logging
import os
import re
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from executors.drivers.steps import run
from executors.stores.base import StateEdit
from retrieval import Memory, cli
from retrieval.memory import operations_of
from retrieval.service.keys import Keys
from tests.retrieval.service.support import (
    PATIENCE_SECONDS,
    client_of,
    eventually,
    ok,
    served_by_command,
)


@pytest.fixture
def recallplan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    # `serve` sets up the process's logging, which must not outlast the test.
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    monkeypatch.setattr("retrieval.service.server.decision_log", logging.Logger("unused"))

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["recallplan", *arguments])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        output = capsys.readouterr()
        assert bool(exit.value.code) == fails, exit.value.code
        return f"{exit.value.code}{output.err}" if fails else output.out

    return run


def test_from_nothing_to_a_key_that_is_revoked_and_a_clean_stop(recallplan, tmp_path):
    store, variables = tmp_path / "recallplan.db", os.environ | {"RECALLPLAN_TENANT": "acme"}
    with served_by_command(store, "--create", env=variables) as (process, url):
        first = re.search(r"rp_\w+", process.stdout.readline())[0]
        made = recallplan("keys", "create", "--tenant=acme", "--user=bo", "--role=reader")
        with client_of(url, first) as admin, client_of(url, made.strip()) as reader:
            ok(admin.post("/v1/records", json={"id": "marmalade", "text": "on toast"}))
            assert ok(reader.get("/v1/records/marmalade"))["owner"] == "admin"
            recallplan("keys", "revoke", made.split("_")[1])
            eventually(lambda: reader.get("/v1/me").status_code == 401)

            def slow_body():  # a request that is under way when the signal comes
                yield b'{"text": '
                eventually(lambda: admin.get("/healthz").is_success)
                process.send_signal(signal.SIGTERM)
                eventually(lambda: not is_listening(url))
                yield b'"just in time"}'

            log = ThreadPoolExecutor().submit(process.stderr.read)
            headers = {"Content-Type": "application/json"}
            ok(admin.post("/v1/records", content=slow_body(), headers=headers))
        assert process.wait(PATIENCE_SECONDS) == 0

    assert url.startswith("http://127.0.0.1:")
    assert [path.name for path in tmp_path.iterdir()] == [store.name]  # no log is left open
    assert "just in time" in recallplan("list", "--tenant=acme")
    assert all("allow" in json.loads(line) for line in log.result().splitlines())
    recallplan("export", "acme.jsonl", "--tenant=acme")
    exported, listed = (tmp_path / "acme.jsonl").read_text(), recallplan("keys", "list", "--json")
    for place in (store.read_bytes().decode("latin-1"), log.result(), exported, listed):
        assert first[-64:] not in place
        assert made.strip()[-64:] not in place
    assert "brain_admin" not in exported
    assert "marmalade" not in log.result()

    recallplan("keys", "revoke", first)
    with served_by_command(store, "--create") as (process, _):
        process.send_signal(signal.SIGINT)
        assert process.communicate() == (
            "",
            "note: no key works yet: see 'recallplan keys create --help'\n",
        )
        assert process.returncode == 0


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(url.rpartition(":")[2]))) == 0


def test_a_key_that_the_first_release_stored_still_works():
    row = {
        "id": "3f9a1c07b2de",
        "tenant": "acme",
        "user": "ana",
        "groups": ["ops"],
        "role": "writer",
        "created": "2026-03-09T10:00:00+00:00",
        "revoked": None,
        "sha256": "6a7b03bc92677c50e392bcbbacd9694c623408a9e593cdba80a577a928781056",
    }
    with Memory(":memory:", embedder=None) as memory:
        backend = operations_of(memory).backend
        run(backend.store.edit_state(" ", [StateEdit("service.keys", row["id"], None, row)]))

        key = run(Keys(backend).find(f"rp_3f9a1c07b2de_{'ab' * 32}"))

    assert (key.tenant, key.user, key.groups, key.role) == ("acme", "ana", ("ops",), "writer")


def test_keys_are_made_listed_and_revoked(recallplan):
    create = ("keys", "create", "--role=writer")
    key = recallplan(*create, "--tenant=acme", "--user=a\x1b[2Jna", "--group=ops", "--group=hr")
    recallplan(*create, "--tenant=other", "--user=bo")

    assert re.fullmatch(r"rp_[0-9a-f]{12}_[0-9a-f]{64}\n", key)
    (line,) = recallplan("keys", "list", "--tenant=acme").splitlines()
    assert line.startswith(key.split("_")[1])
    assert "groups hr, ops" in line
    assert "\x1b" not in line
    assert "revoked" in recallplan("keys", "revoke", key)
    listed = json.loads(recallplan("keys", "list", "--json"))
    assert {x["tenant"]: bool(x["revoked"]) for x in listed} == {"acme": True, "other": False}
    assert "no key with id 'nobody'" in recallplan("keys", "revoke", "rp_nobody_abc", fails=True)
    assert "--role" in recallplan("keys", "create", "--user=a", "--role=root", fails=True)
    assert "user" in recallplan(*create, "--user= ", fails=True)


def test_keys_go_to_the_store_of_the_services_file(recallplan, tmp_path, monkeypatch):
    (tmp_path / "service.yaml").write_text("store: team.db\ntenant: acme")
    monkeypatch.setenv("OAK_GAMMA", "7")
    monkeypatch.setenv("RECALLPLAN_CONFIG", "service.yaml")

    key = recallplan("keys", "create", "--user=ana", "--role=reader")

    assert key.split("_")[1] in recallplan("keys", "list", "--store=team.db", "--tenant=acme")
    assert not (tmp_path / "recallplan.db").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "no store at recallplan.db: check --store, or add --create"),
        (["--create", "--port=eighty"], "--port: "),
        (["--create", "--oak-alpha=2"], "--oak-alpha must be"),
        (["--create", "--config=missing.yaml"], "missing.yaml"),
        (["--create", "--port=0", "--opa-bundle-path=missing"], "OPA_BUNDLE_PATH"),
        (["--create", "--port={taken}"], "port {taken}: Address already in use"),
    ],
)
def test_a_bad_setting_stops_the_start_and_creates_nothing(recallplan, tmp_path, flags, cause):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        error = recallplan("serve", *(flag.format(taken=taken) for flag in flags), fails=True)

    assert cause.format(taken=taken) in error
    assert list(tmp_path.iterdir()) == []


def test_a_missing_extra_names_its_install_command(recallplan, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)

    assert "recallplan[service]" in recallplan("serve", "--create", fails=True)
