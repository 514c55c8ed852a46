"""The chart as the real `helm` renders it, and the image's launcher. No image is built."""

import json
import os
import re
import runpy
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from pymongo.uri_parser import parse_uri

from retrieval.cli.stores import store_exists
from retrieval.service.configuring import read_settings
from retrieval.service.settings import ServiceSettings, variable_of

ROOT = Path(__file__).parents[3]
DEPLOY = ROOT / "docs/deploy"
CHART = DEPLOY / "chart"
NGINX = "nginx.ingress.kubernetes.io/"
POLICY = "package recallplan.authz\n\nallow if {\n\tinput.action == `{{ search }}`\n}\n"
SECRETS = {
    ("recallplan-mongodb", "uri"): "mongodb://ana:pw@db/agent",
    ("007", "token"): "scraper",
    ("kafka", "options"): '{"sasl.password": "pw"}',
    ("opa", "url"): "https://opa.example",
    ("opa", "token"): "asker",
}
# Several names would be numbers or flags in YAML, if a template left them unquoted.
EVERYTHING = {
    "image": {"repository": "example/recallplan", "tag": "1.10"},
    "mongodb": {"tls": {"existingSecret": "true", "caKey": "ca.crt", "certificateKey": "me.pem"}},
    "settings": {"embedder": "none", "tz": "Europe/Paris", "max_body_bytes": 2**23},
    "allowedHosts": ["memory.internal"],
    "allowedOrigins": ["https://app.example"],
    "oak": {"enabled": True, "settings": {"gamma": 0, "alpha": 1e-7, "expire": True}},
    "policy": {"files": {"authz.rego": POLICY}},
    "metrics": {"existingSecret": "007"},
    "kafka": {"brokers": ["a:9092", "b:9092"], "existingSecret": "kafka"},
    "ingress": {"enabled": True, "host": "memory.example", "annotations": {"owner": "1"}},
    "canary": {"enabled": True, "weight": 25, "image": {"tag": "1.20"}},
}


@pytest.fixture(scope="module")
def run_helm(helm):
    def run(*arguments, values):
        command = [helm, *arguments, CHART, "--values", "-"]
        return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def render(run_helm):
    def rendered(values, release="recallplan"):
        done = run_helm("template", release, "--namespace", "agents", values=values)
        assert done.returncode == 0, done.stderr
        return {(x["kind"], x["metadata"]["name"]): x for x in yaml.safe_load_all(done.stdout)}

    return rendered


@pytest.fixture(scope="module")
def default(render):
    return render({})


@pytest.fixture(scope="module")
def full(render):
    return render(EVERYTHING)


@pytest.fixture
def launch(monkeypatch):
    """Runs the launcher, and returns its environment as the program then sees it."""

    def run(environment, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", dict(environment))
            patch.setattr(sys, "argv", ["recallplan", *arguments])
            patch.setattr("retrieval.cli.main", lambda: None)
            runpy.run_path(str(DEPLOY / "launcher.py"), run_name="__main__")
            return os.environ

    return run


@pytest.fixture
def settings_of(launch):
    def read(objects):
        environment = environment_of(pod_of(objects)["containers"][0])
        settings = read_settings({}, launch(environment, "serve"))
        # read_settings ignores a variable that resembles no setting.
        known = {variable_of(each.name) for each in fields(ServiceSettings)}
        assert environment.keys() - known <= {"MONGODB_URI", "MONGODB_OPTIONS"}
        return settings

    return read


def template_of(objects, name="recallplan"):
    return objects["Deployment", name]["spec"]["template"]


def pod_of(objects, name="recallplan"):
    return template_of(objects, name)["spec"]


def environment_of(container):
    def value(variable):
        if source := variable.get("valueFrom", {}).get("secretKeyRef"):
            return SECRETS[source["name"], source["key"]]
        assert isinstance(variable["value"], str)
        return variable["value"]

    return {variable["name"]: value(variable) for variable in container["env"]}


def volume_at(pod, folder):
    (name,) = {
        mount["name"]
        for container in pod["initContainers"] + pod["containers"]
        for mount in container["volumeMounts"]
        if mount["mountPath"] == str(folder)
    }
    return next(volume for volume in pod["volumes"] if volume["name"] == name)


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
def test_the_chart_passes_a_strict_lint(run_helm, values):
    done = run_helm("lint", "--strict", values=values)

    assert done.returncode == 0, done.stdout


def test_by_default_mongodb_has_tls_and_the_rest_is_off(default, settings_of):
    settings = settings_of(default)

    assert {kind for kind, _ in default} == {"Deployment", "Service", "PodDisruptionBudget"}
    assert settings == ServiceSettings(
        store="mongodb://ana:pw@db/agent?tls=true",
        host="0.0.0.0",
        allowed_hosts=(
            "recallplan",
            "recallplan.agents",
            "recallplan.agents.svc",
            "recallplan.agents.svc.cluster.local",
        ),
        metrics_port=9420,
    )


def test_values_become_the_services_settings(full, settings_of):
    settings = settings_of(full)

    assert (settings.embedder, settings.tz) == ("none", "Europe/Paris")
    assert settings.max_body_bytes == 2**23
    assert (settings.enable_oak, settings.oak_expire) == (True, True)
    assert (settings.oak_gamma, settings.oak_alpha) == (0, 1e-7)
    assert {"memory.example", "memory.internal", "recallplan"} < set(settings.allowed_hosts)
    assert settings.allowed_origins == ("https://app.example",)
    assert settings.metrics_token == "scraper"
    assert settings.kafka_brokers == ("a:9092", "b:9092")
    assert settings.kafka_options == {"sasl.password": "pw"}


def test_the_schema_offers_only_real_settings_and_all_of_oaks():
    values = json.loads((CHART / "values.schema.json").read_text())["properties"]
    oak = values["oak"]["properties"]["settings"]["properties"]
    names = {each.name for each in fields(ServiceSettings)}

    assert values["settings"]["properties"].keys() < names
    assert {f"oak_{name}" for name in oak} == {name for name in names if name.startswith("oak_")}


def test_every_secret_setting_comes_from_a_secret(render, settings_of):
    server = {"existingSecret": "opa", "tokenKey": "token"}
    objects = render(EVERYTHING | {"policy": {"server": server}})
    variables = pod_of(objects)["containers"][0]["env"]
    secret = {variable_of(x.name) for x in fields(ServiceSettings) if x.metadata["secret"]}

    from_secrets = {each["name"] for each in variables if "valueFrom" in each}
    assert from_secrets == secret - {"RECALLPLAN_STORE"} | {"MONGODB_URI"}
    assert settings_of(objects).opa_token == "asker"


def test_mongodbs_certificates_are_where_the_address_says(full, settings_of):
    pod = pod_of(full)
    options = parse_uri(settings_of(full).store, validate=False)["options"]
    ca, certificate = Path(options["tlsCAFile"]), Path(options["tlsCertificateKeyFile"])

    assert (ca.name, certificate.name) == ("ca.crt", "me.pem")
    assert volume_at(pod, ca.parent)["secret"]["secretName"] == "true"
    assert certificate.parent == ca.parent
    creating, serving = map(environment_of, pod["initContainers"] + pod["containers"])
    assert creating == {name: serving[name] for name in ("MONGODB_URI", "MONGODB_OPTIONS")}


def test_tls_and_the_creation_of_the_store_can_be_turned_off(render, settings_of):
    off = {"tls": {"enabled": False}}
    ingress = EVERYTHING["ingress"] | off
    objects = render({"mongodb": off | {"createStore": False}, "ingress": ingress})

    assert settings_of(objects).store == "mongodb://ana:pw@db/agent"
    assert "initContainers" not in pod_of(objects)
    assert "tls" not in objects["Ingress", "recallplan"]["spec"]


def test_the_policy_is_mounted_and_a_change_replaces_the_pods(full, render, settings_of):
    changed = render(EVERYTHING | {"policy": {"files": {"authz.rego": POLICY + "# more\n"}}})
    volume = volume_at(pod_of(full), settings_of(full).opa_bundle_path)

    assert full["ConfigMap", volume["configMap"]["name"]]["data"] == {"authz.rego": POLICY}
    for name in ("recallplan", "recallplan-canary"):
        assert template_of(changed, name) != template_of(full, name)


def test_the_policy_may_be_an_archive_in_an_existing_config_map(render, settings_of):
    objects = render({"policy": {"existingConfigMap": "2", "archiveKey": "bundle.tar.gz"}})
    path = Path(settings_of(objects).opa_bundle_path)

    assert path.name == "bundle.tar.gz"
    assert volume_at(pod_of(objects), path.parent)["configMap"] == {"name": "2"}


def test_the_probes_and_ports_match_the_service(default, settings_of):
    (container,), settings = pod_of(default)["containers"], settings_of(default)
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    probes = {name: container[f"{name}Probe"] for name in ("startup", "liveness", "readiness")}

    assert ports == {"http": settings.port, "metrics": settings.metrics_port}
    assert [probe["httpGet"] for probe in probes.values()] == [
        {"path": path, "port": "http"} for path in ("/healthz", "/healthz", "/readyz")
    ]
    assert probes["startup"]["periodSeconds"] * probes["startup"]["failureThreshold"] == 300
    pause = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod_of(default)["terminationGracePeriodSeconds"] > pause + 20 + 8


def test_the_pod_is_hardened_and_runs_as_the_images_user(default):
    pod, containerfile = pod_of(default), (DEPLOY / "Containerfile").read_text()
    (user,) = re.findall(r"^USER (\d+)", containerfile, re.M)
    home = re.findall(r"^WORKDIR (.*)", containerfile, re.M)[-1]

    assert pod["securityContext"]["runAsUser"] == int(user) > 0
    assert pod["securityContext"]["runAsNonRoot"] is True
    assert pod["automountServiceAccountToken"] is pod["enableServiceLinks"] is False
    assert "emptyDir" in volume_at(pod, home)
    for container in pod["initContainers"] + pod["containers"]:
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def test_the_ingress_has_tls_and_the_services_body_limit(full, render):
    ingress = full["Ingress", "recallplan"]
    plain = render({"ingress": EVERYTHING["ingress"]})["Ingress", "recallplan"]

    assert ingress["spec"]["tls"] == [{"hosts": ["memory.example"], "secretName": "recallplan-tls"}]
    assert ingress["metadata"]["annotations"] == {
        "owner": "1",
        f"{NGINX}proxy-body-size": "8388608",
    }
    size = plain["metadata"]["annotations"][f"{NGINX}proxy-body-size"]
    assert size == str(ServiceSettings().max_body_bytes)


@pytest.mark.parametrize("name", ["recallplan", "recallplan-canary"])
def test_an_ingress_reaches_only_its_own_pods_and_not_their_metrics(full, name):
    (path,) = full["Ingress", name]["spec"]["rules"][0]["http"]["paths"]
    selector = full["Service", name]["spec"]["selector"].items()
    labels = {
        each: template_of(full, each)["metadata"]["labels"].items()
        for kind, each in full
        if kind == "Deployment"
    }

    assert path["backend"]["service"] == {"name": name, "port": {"name": "http"}}
    assert [each for each in labels if selector <= labels[each]] == [name]


def test_the_canary_has_its_weight_and_differs_only_in_its_image(full):
    stable, canary = (json.dumps(pod_of(full, x)) for x in ("recallplan", "recallplan-canary"))

    assert canary.replace("example/recallplan:1.20", "example/recallplan:1.10") == stable != canary
    assert full["Ingress", "recallplan-canary"]["metadata"]["annotations"] == {
        f"{NGINX}canary": "true",
        f"{NGINX}canary-weight": "25",
    }


def test_the_longest_release_name_gives_valid_services(render):
    names = [name for kind, name in render(EVERYTHING, "a" * 53) if kind == "Service"]

    assert len(names) == 2
    assert max(map(len, names)) <= 63


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"oak": {"enable": True}}, "enable"),
        ({"canary": {"weight": 101}}, "canary.weight"),
        ({"image": {"tag": 1.10}}, "image.tag"),
        ({"metrics": {"port": 8420}}, "metrics.port"),
        ({"settings": {"create": True}}, "create"),
        ({"extraEnv": [{"name": "OPA_TOKEN", "value": "x"}]}, "extraEnv"),
        ({"mongodb": {"tls": {"caKey": "ca.crt"}}}, "mongodb.tls.existingSecret"),
        ({"policy": {"files": {"a.rego": "a"}, "existingConfigMap": "b"}}, "policy.files"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"canary": {"enabled": True}}, "ingress.enabled"),
    ],
)
def test_a_bad_value_is_refused_by_name(run_helm, values, named):
    done = run_helm("template", "recallplan", values=values)

    assert done.returncode != 0
    assert named in done.stderr.replace("/", ".")


def test_the_chart_and_the_image_follow_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    containerfile = (DEPLOY / "Containerfile").read_text()
    copied = " ".join(re.findall(r"^COPY (?!--)(.*) \S+$", containerfile, re.M)).split()
    admitted = re.findall(r"^!(.*)", (DEPLOY / "Containerfile.dockerignore").read_text(), re.M)

    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] == project["project"]["version"]
    assert set(project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) < set(copied)
    assert copied == admitted
    assert all((ROOT / path).exists() for path in copied)


@pytest.mark.parametrize(
    ("given", "joined"),
    [
        ("", "?tls=true"),
        ("\n", "?tls=true"),
        ("?", "?tls=true"),
        ("?authSource=admin", "?authSource=admin&tls=true"),
        ("?TLS=false;appName=a%26b", "?appName=a%26b&tls=true"),
        ("?readPreferenceTags=a:b&readPreferenceTags=", None),
    ],
)
def test_the_launcher_adds_options_to_any_address(launch, given, joined):
    address = "mongodb://ana:p%3Fw@one,two/agent"

    seen = launch({"MONGODB_URI": address + given, "MONGODB_OPTIONS": "tls=true"})

    assert seen["RECALLPLAN_STORE"] == address + (joined or f"{given}&tls=true")


@pytest.mark.parametrize("address", ["", "ana:hunter2@db/agent", "mongodb://ana:hunter2@db"])
def test_the_launcher_refuses_a_bad_address_without_quoting_it(launch, address):
    with pytest.raises(SystemExit, match=r"^error: .*mongodb://") as raised:
        launch({"MONGODB_URI": address}, "create-store")

    assert "hunter2" not in str(raised.value)


def test_the_init_container_creates_a_store_silently(default, launch, tmp_path, capsys):
    store, (container,) = str(tmp_path / "agent.db"), pod_of(default)["initContainers"]

    for _ in range(2):
        launch({"RECALLPLAN_STORE": store}, *container["args"])

    assert store_exists(store)
    assert capsys.readouterr() == ("", "")
