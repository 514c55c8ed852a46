from dataclasses import fields

import pytest

from retrieval import InputError
from retrieval.service.configuring import read_settings
from retrieval.service.hosts import check_host_and_origin
from retrieval.service.settings import ServiceSettings, variable_of
from tests.test_examples import ROOT

YAML = "# ours\nport: 1\ntenant: 007\nENABLE_OAK: yes\nallowed-hosts: [a.example, b.example]\ntz:\n"


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8", newline=None):
        (path := tmp_path / "service.yaml").write_text(text, encoding, newline=newline)
        return path

    return write


def test_the_defaults_listen_on_loopback_with_oak_and_events_off():
    settings = read_settings({"host": None}, {"PATH": "/bin", "KAFKA_BROKERS": ""})

    assert (settings.host, settings.enable_oak, settings.kafka_brokers) == ("127.0.0.1", False, ())


def test_a_flag_comes_before_a_variable_and_that_before_the_file(file):
    path = file("port: 1\nrate_limit: 1\nmax_in_flight: 1\ncreate: true")
    variables = {"RECALLPLAN_PORT": "2", "RECALLPLAN_RATE_LIMIT": "2"}

    found = read_settings({"port": "3", "create": False}, variables, path)

    assert (found.port, found.rate_limit, found.max_in_flight, found.create) == (3, 2, 1, False)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_file_is_read_as_it_was_typed(file, encoding, newline):
    hosts = ("a.example", "b.example")

    assert read_settings({}, {}, file(YAML, encoding, newline)) == ServiceSettings(
        port=1, tenant="007", enable_oak=True, allowed_hosts=hosts
    )


def test_lists_and_mappings_come_from_text():
    options = '{"linger.ms": 5, "enable.ssl.certificate.verification": true}'
    variables = {"KAFKA_BROKERS": "a:1, b:2", "KAFKA_OPTIONS": options, "RECALLPLAN_OAK_GAMMA": "1"}

    found = read_settings({}, variables)

    assert (found.kafka_brokers, found.oak_gamma) == (("a:1", "b:2"), 1)
    assert found.kafka_options == {"linger.ms": "5", "enable.ssl.certificate.verification": "true"}


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("RECALLPLAN_PORT", "http"),
        ("RECALLPLAN_PORT", "70000"),
        ("RECALLPLAN_HOST", " "),
        ("RECALLPLAN_TZ", "Mars/Olympus"),
        ("RECALLPLAN_RATE_LIMIT", "0"),
        ("RECALLPLAN_METRICS_PORT", "8420"),
        ("ENABLE_OAK", "maybe"),
        ("OAK_GAMMA", "1.5"),
        ("OAK_KAPPA", "nan"),
        ("OAK_TAU_MIN", "0"),
        ("OAK_TAU_MAX", "10"),
        ("OAK_PLAN_MAX_OPTIONS", "0"),
        ("OAK_SIMILARITY_THRESHOLD", "nan"),
        ("OPA_URL", "opa:8181"),
        ("KAFKA_OPTIONS", "a=b"),
        ("KAFKA_BROKERS", " , "),
        ("KAFKA_BROKER", "a:1"),
        ("OAK_ENABLED", "1"),
        ("RECALLPLAN_ALLOWED_HOSTS", "https://memory.example"),
        ("RECALLPLAN_ALLOWED_ORIGINS", "*"),
        ("OAK_GAMA", "0.5"),
        ("OPA_BUNDLE_PTH", "policy"),
        ("RECALLPLAN_METRIC_TOKEN", "x"),
    ],
)
def test_a_bad_variable_is_named(variable, value):
    with pytest.raises(InputError, match=rf"^{variable}\b"):
        read_settings({}, {variable: value})


def test_other_programs_variables_are_left_alone():
    names = "RECALLPLAN_CACHE RECALLPLAN_DATA RECALLPLAN_CONFIG OPA_PORT KAFKA_OPTS HOST PORT"
    names += " KAFKA_BROKER_ID KAFKA_PORT OAK_SERVICE_HOST RECALLPLAN_VIEWER RECALLPLAN_GROUPS"

    assert read_settings({}, dict.fromkeys(names.split(), "x")) == ServiceSettings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot: 1", r"prot in .*service\.yaml is not a setting"),
        ("rate_limt: 1", "did you mean rate_limit"),
        ("port: [1]", r"port in .*service\.yaml: .*integer"),
        ("port: 1\nport: 2", "port in .* is set twice"),
        ("port:1", "lines such as"),
        ("port: 1\n\ttz: UTC", "line 2 is not valid YAML"),
        ("opa_url: http://a\nopa_bundle_path: b", "not both"),
    ],
)
def test_a_bad_file_is_named(file, text, message):
    with pytest.raises(InputError, match=message):
        read_settings({}, {}, file(text))


@pytest.mark.parametrize(
    "text",
    [
        "opa_url: ana:hunter2@opa",
        "store: [hunter2]",
        'metrics_token: "hunter2',
        "opa_token: hunter2 x",
    ],
)
def test_no_error_quotes_a_secret(file, text):
    with pytest.raises(InputError) as raised:
        read_settings({}, {}, file(text))

    assert "hunter2" not in str(raised.value)


def test_hosts_and_origins_can_be_allowed():
    headers = {"host": "Memory.example:443", "origin": "vscode-file://vscode-app"}
    origins = {"allowed_origins": (headers["origin"],)}

    check_host_and_origin(headers, ServiceSettings(allowed_hosts=("memory.example",), **origins))
    check_host_and_origin(headers, ServiceSettings(host="0.0.0.0", **origins))
    with pytest.raises(Exception, match="421"):
        check_host_and_origin(headers, ServiceSettings(host="0.0.0.0", allowed_hosts=("a",)))


def test_the_docs_name_every_setting():
    text = "".join((ROOT / "docs" / page).read_text() for page in ("service.md", "oak.md"))
    names = [each.name for each in fields(ServiceSettings)]

    assert [x for x in names if f"`{x}`" not in text and f"`{variable_of(x)}`" not in text] == []
