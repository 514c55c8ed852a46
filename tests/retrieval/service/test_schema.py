"""Schemathesis makes requests from the schema, and holds each answer to it."""

import re
import subprocess
import sys

from tests.retrieval.service.test_access import ROUTES, fill

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "ignored_auth",
]


def test_the_service_does_what_its_schema_says(server, tmp_path):
    fill(server.client_with(key := server.key()))
    options = {
        "header": f"Authorization: Bearer {key}",
        "checks": ",".join(CHECKS),
        "phases": "examples,fuzzing",
        "max-examples": 5,
        "exclude-path": "/metrics",  # which takes another token
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    command += ["--generation-deterministic", "--no-color"]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"Tested: (\d+)", done.stdout)[1]) >= len(ROUTES)
