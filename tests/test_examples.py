"""Runs the Python and the `recallplan` commands of every page, on real servers and sample files."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.retrieval.evaluation import samples
from tests.retrieval.evaluation.test_dates import YESTERDAY
from tests.servers.databases import new_database

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_COMMAND = re.compile(r"^recallplan (?:.*\\\n)*.*", re.M)
_ADDRESS = re.compile(r"mongodb://(localhost|mongos\.example)/\w+")
_SERVERS = {"localhost": "mongod", "mongos.example": "sharded_cluster"}


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S))


def commands(page):
    return "\n".join(_COMMAND.findall(blocks(page, "sh")))


@pytest.fixture
def run(request, tmp_path):
    """Runs a script among the files that the pages name, with our servers in place of theirs."""
    write_samples(tmp_path)
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "RECALLPLAN_CACHE": str(tmp_path / "vectors")}

    def run(*command, script):
        with ExitStack() as databases:
            ours = {
                host: databases.enter_context(new_database(request.getfixturevalue(_SERVERS[host])))
                for host in set(_ADDRESS.findall(script))
            }
            return subprocess.run(
                [*command, _ADDRESS.sub(lambda match: ours[match[1]], script)],
                cwd=tmp_path,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )

    return run


def write_samples(folder):
    samples.write_jsonl(folder)
    for name in ("scifact", "2wiki"):
        (folder / name).mkdir()
        samples.write_beir(folder / name)
    samples.write_json(folder / "locomo10.json", [samples.locomo_conversation("conv-26")])
    samples.write_json(folder / "longmemeval_s_48.json.gz", [samples.longmemeval_question("q")])
    samples.write_json(folder / "DateTimeModel.json", [YESTERDAY])
    samples.write_json(folder / "chat.json", [{"role": "user", "content": "I keep bees"}])
    (folder / "tickets.csv").write_text("Summary,Opened\nThe fan is loud,2026-03-09\n")
    (folder / "notes").mkdir()
    (folder / "notes" / "wifi.md").write_text("# Wifi\n\nThe password is otter.\n")


def page_id(page):
    """Names a sharded cluster if the page needs one, for the sake of tests/scheduling.py."""
    return page.name + "-sharded" * ("mongos.example" in page.read_text())


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=page_id)
def test_the_python_runs(page, run):
    done = run(sys.executable, "-c", script=blocks(page, "python"))

    assert (done.stderr, done.returncode) == ("", 0)


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=page_id)
def test_the_commands_run(page, run):
    done = run("bash", "-e", "-o", "pipefail", "-c", script=commands(page))

    assert done.returncode == 0, done.stderr
    assert done.stdout
