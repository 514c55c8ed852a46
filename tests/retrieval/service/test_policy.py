"""The default policy and operators' own, in process and on the real OPA."""

import asyncio
import json
import logging
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from itertools import product

import httpx
import pytest

from bench.compare.resident import resident_mb
from retrieval import InputError
from retrieval.service.policy import Action, remote
from retrieval.service.policy.embedded import DEFAULT_POLICY, EmbeddedPolicy
from retrieval.service.policy.remote import RemotePolicy
from tests.retrieval.service.support import client_of, detail_of, eventually, ok, served
from tests.servers.process import free_port

PACKAGE = "package recallplan.authz\n"
BY_GROUP = f"""{PACKAGE}
allow if {{
    some group in input.subject.groups
    input.action in data.grants[group]
    input.request.route != "/v1/profile"
}}
"""
GRANTS = {'é"quipe': ["records.read", "connect"]}


@contextmanager
def opa_server(opa, *paths):
    address = f"127.0.0.1:{free_port()}"
    command = [opa, "run", "--server", "--skip-version-check", f"--addr={address}", *paths]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process, ExitStack() as stack:
        stack.callback(process.kill)
        client = stack.enter_context(client_of(url := f"http://{address}"))

        def is_up():
            with suppress(httpx.TransportError):
                return client.get("/health").is_success

        eventually(is_up)
        yield url, process


@pytest.fixture
def bundle(tmp_path):
    (folder := tmp_path / "bundle").mkdir()
    (folder / "grants").mkdir()
    (folder / "own.rego").write_text(BY_GROUP)
    (folder / "grants" / "data.json").write_text(json.dumps(GRANTS))
    return folder


def assert_decided_by_group(server):
    member, admin = server.client("reader", groups=list(GRANTS)), server.client("brain_admin")

    assert ok(member.get("/v1/me"))["actions"] == ["connect", "records.read"]
    ok(member.get("/v1/records"))
    assert detail_of(member.get("/v1/profile"), 403)
    assert "records.read" in detail_of(admin.get("/v1/records"), 403)


def test_the_real_opa_accepts_the_default_policy_and_decides_alike(opa):
    subprocess.run([opa, "check", "--strict", DEFAULT_POLICY], check=True)
    subprocess.run([opa, "fmt", "--fail", "--list", DEFAULT_POLICY], check=True)
    roles = ["reader", "writer", "brain_admin", "other", None]
    inputs = [
        {"subject": {"role": role}, "action": action}
        for role, action in product(roles, [*Action, "unknown", None])
    ]

    async def decisions(url):
        theirs, ours = RemotePolicy(url, None), EmbeddedPolicy(DEFAULT_POLICY)
        found = [[await policy.allows(each) for each in inputs] for policy in (theirs, ours)]
        await theirs.close()
        return found

    with opa_server(opa, DEFAULT_POLICY) as (url, _):
        theirs, ours = asyncio.run(decisions(url))

    assert theirs == ours
    allowed = [each["subject"]["role"] for each, allow in zip(inputs, ours, strict=True) if allow]
    assert [allowed.count(role) for role in roles] == [9, 14, len(Action), 0, 0]


@pytest.mark.parametrize("form", ["folder", "built by opa", "mounted", "from windows", "yaml"])
def test_an_operators_bundle_replaces_the_default(opa, bundle, tmp_path, form):
    if form == "built by opa":
        subprocess.run([opa, "build", "-b", bundle, "-o", tmp_path / "b.tar.gz"], check=True)
        bundle = tmp_path / "b.tar.gz"
    elif form == "mounted":  # as Kubernetes mounts a ConfigMap
        (mount := tmp_path / "mount").mkdir()
        (bundle / "data.json").write_text(json.dumps({"grants": GRANTS}))
        (mount / "..data").symlink_to(bundle.rename(mount / "..2026_03_09"))
        for name in ("own.rego", "data.json"):
            (mount / name).symlink_to(f"..data/{name}")
        bundle = mount
    elif form == "from windows":
        (bundle / "own.rego").write_text(BY_GROUP, "utf-8-sig", newline="\r\n")
    elif form == "yaml":
        (bundle / "grants" / "data.json").rename(bundle / "grants" / "data.yaml")

    with served(opa_bundle_path=str(bundle)) as server:
        assert_decided_by_group(server)


def test_an_operators_server_decides_and_without_it_nothing_is_allowed(opa, bundle):
    with opa_server(opa, bundle) as (url, process), served(opa_url=url) as server:
        assert_decided_by_group(server)
        member = server.client("reader", groups=list(GRANTS))
        process.kill()
        process.wait()

        assert "could not be evaluated" in detail_of(member.get("/v1/records"), 403)
        assert server.metric("recallplan_policy_decisions_total", decision="error") == 1


def test_a_server_that_never_answers_is_a_refusal(monkeypatch):
    monkeypatch.setattr(remote, "_TIMEOUT", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with served(opa_url=url) as server:
            assert detail_of(server.client().get("/v1/records"), 403)


@pytest.mark.parametrize(
    "rules",
    [
        "other := true",
        'allow := "true"',
        "allow := 1",
        'allow := true if input.action == "search"\nallow := false if input.action == "search"',
        'allow if not denied\ndenied if {input.action == "search"; to_number(input.action) > 0}',
    ],
)
def test_anything_but_true_is_a_refusal(tmp_path, rules):
    (policy := tmp_path / "own.rego").write_text(PACKAGE + rules)

    with served(opa_bundle_path=str(policy)) as server:
        assert detail_of(server.client().post("/v1/search", json={"query": "x"}), 403)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no package recallplan.authz"),
        ({"a.rego": "package other\nallow := true"}, "no package recallplan.authz"),
        ({"a.rego": PACKAGE + "allow if {"}, "a.rego in .*line 2: .*unclosed"),
        ({"a.rego": PACKAGE + "allow if not blockd\nblocked := true"}, "allow uses a name"),
        ({"a.rego": PACKAGE + "allow if not no\nno if inpt.action"}, "authz.no uses a name"),
        ({"a.rego": PACKAGE + "allow if not 1 in data.out", "out.json": "[1]"}, "data.out,"),
        ({"a.rego": PACKAGE + "allow if not 1 in data.a.c", "data.json": '{"a": {}}'}, "data.a.c"),
        ({"a.rego": PACKAGE + 'allow if not 1 in data["o-t"]'}, "data.o-t,"),
        ({"a.rego": PACKAGE + "allow if not 1 in data.recallplan.out"}, "data.recallplan.out,"),
        (
            {
                "a.rego": PACKAGE + "import data.lib as l\nallow if not 1 in l.uot",
                "b.rego": "package lib\nout := [1]",
            },
            "data.lib.uot,",
        ),
        ({"a.rego": PACKAGE + "allow if nothing(1)"}, "nothing"),
        ({"a.rego": PACKAGE + "allow := true", "data.json": "{"}, "data.json in"),
        ({"a.rego": PACKAGE + "allow := true", "data.json": "[]"}, "not an object"),
    ],
)
def test_a_bundle_that_cannot_work_is_refused_by_name(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    with pytest.raises(InputError, match=f"OPA_BUNDLE_PATH: .*{cause}"):
        EmbeddedPolicy(tmp_path)


VARIED = """
import data.library
import data.teams

# data.in_a_comment
default allow := false
admins contains name if some name in teams.ops
sizes[name] := count(members) if some name, members in data.teams
rank(role) := 2 if role == "writer"
else := 1
allow if {
    some i
    input.subject.groups[i] == "data.in_a_string"
    [first, _] := split(input.action, ".")
    {"route": route} := {"route": input.request.route}
    route != `data.raw \\ "`
    every group in input.subject.groups { group != first }
    count([x | x := input.subject.groups[_]]) == count({k: v | some k, v in sizes})
    not library.is_banned(input.subject.user)
    not input.subject.user in admins
    not data.optional.maintenance
    not input.subject.user in library.retired
    not input.subject.user in teams["ops"]
    rank(input.subject.role) > 1
    library.is_search with input.action as "search"
}
"""
LIBRARY = """package library
default retired := []
is_banned(x) if x == "cy"
is_search if input.action == "search"
"""


def test_a_varied_policy_is_accepted_and_decided_as_by_the_real_opa(opa, tmp_path):
    (tmp_path / "a.rego").write_text(PACKAGE + VARIED)
    (tmp_path / "b.rego").write_text(LIBRARY)
    (tmp_path / "data.json").write_text('{"teams": {"ops": ["bo"]}}')
    policy, command = EmbeddedPolicy(tmp_path), [opa, "eval", "-fraw", "-I", "-b", tmp_path]

    for user, expected in {"ana": True, "bo": False, "cy": False}.items():
        subject = {"user": user, "role": "writer", "groups": ["data.in_a_string"]}
        asked = {"subject": subject, "action": "records.read", "request": {"route": "/"}}
        query = [*command, "data.recallplan.authz.allow"]
        theirs = json.loads(subprocess.check_output(query, input=json.dumps(asked).encode()))
        assert asyncio.run(policy.allows(asked)) is theirs is expected


def test_a_path_that_is_no_bundle_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        EmbeddedPolicy(tmp_path / "missing")
    (tmp_path / "policy.txt").write_text(PACKAGE)
    with pytest.raises(InputError, match="not a folder"):
        EmbeddedPolicy(tmp_path / "policy.txt")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_decisions_leak_no_memory():
    policy = EmbeddedPolicy(DEFAULT_POLICY)

    async def growth_mb():
        before = resident_mb()
        for n in range(1000):
            assert await policy.allows({"subject": {"role": "writer"}, "action": "search", "n": n})
        return resident_mb() - before

    assert asyncio.run(growth_mb()) < 4  # with two allocators, it is 12


def test_each_decision_is_logged_without_users_text_or_the_key(server, tenant, caplog):
    key = server.key("reader", tenant, "a\nb")
    reader = server.client_with(key)

    with caplog.at_level(logging.DEBUG, "recallplan"):
        ok(reader.post("/v1/search", json={"query": "marmalade"}))
        assert detail_of(reader.delete("/v1/records/marmalade"), 403)

    lines = [each.getMessage() for each in caplog.records if each.name == "recallplan.decisions"]
    assert [(x["allow"], x["action"], x["request"]["route"]) for x in map(json.loads, lines)] == [
        (True, "search", "/v1/search"),
        (False, "records.delete", "/v1/records/{id}"),
    ]
    assert json.loads(lines[0])["subject"]["tenant"] == tenant
    assert not [x for x in ("marmalade", key[-64:], "a\nb") if x in caplog.text]
