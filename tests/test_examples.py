"""Runs the Python and the `recallplan` commands of every page, on real servers and sample files."""

import os
import re
import shlex
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile

import pytest

from retrieval import cli
from tests.faults.support import PROCESSES
from tests.retrieval.evaluation import samples
from tests.retrieval.evaluation.test_dates import YESTERDAY
from tests.servers.databases import new_database

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_COMMAND = re.compile(r"^recallplan (?:.*\\\n)*.*", re.M)
_ADDRESS = re.compile(r"mongodb://(localhost|mongos\.example)/\w+")
_SERVERS = {"localhost": "mongod", "mongos.example": "sharded_cluster"}


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S))


def commands(page):
    return _COMMAND.findall(blocks(page, "sh"))


@pytest.fixture(scope="module")
def interpreter():
    """One child process for all pages, so that libraries and models are loaded only once."""
    with ProcessPoolExecutor(1, PROCESSES) as pool:
        yield pool


@pytest.fixture
def with_our_servers(request):
    """Replaces each MongoDB address in a script with that of a new database."""
    with ExitStack() as databases:

        @cache
        def ours(host):
            return databases.enter_context(new_database(request.getfixturevalue(_SERVERS[host])))

        yield lambda script: _ADDRESS.sub(lambda match: ours(match[1]), script)


@pytest.fixture
def folder(tmp_path):
    """Holds the files that the pages name."""
    write_samples(tmp_path)
    return tmp_path


def run_in(folder, function, argument):
    """Call `function` as a program's `main`, and return its status, output and error output."""
    os.chdir(folder)
    os.environ["RECALLPLAN_CACHE"] = str(folder / "vectors")
    status = 0
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        os.dup2(output.fileno(), sys.stdout.fileno())
        os.dup2(errors.fileno(), sys.stderr.fileno())
        try:
            with warnings.catch_warnings():  # forgets the warnings that earlier pages showed
                function(argument)
        except SystemExit as exit:
            status = exit.code
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
        output.seek(0)
        errors.seek(0)
        return status, output.read(), errors.read()


def python(script):
    exec(script, {"__name__": "__main__"})


def recallplan(command):
    sys.argv = shlex.split(command.replace("\\\n", ""), comments=True)
    cli.main()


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
def test_the_python_runs(page, interpreter, folder, with_our_servers):
    script = with_our_servers(blocks(page, "python"))

    status, output, errors = interpreter.submit(run_in, folder, python, script).result()

    assert (errors, status) == ("", 0)
    if page.name == "guide.md":  # which promises real output
        assert output.split() == blocks(page, "text").split()


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=page_id)
def test_the_commands_run(page, interpreter, folder, with_our_servers):
    outputs = []
    for command in map(with_our_servers, commands(page)):
        status, output, errors = interpreter.submit(run_in, folder, recallplan, command).result()
        assert status == 0, (command, errors)
        outputs.append(output)

    assert any(outputs)


def test_the_readme_runs_in_a_new_python_and_a_command_in_a_shell(folder):
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    run = partial(subprocess.run, cwd=folder, capture_output=True, text=True)

    script = run([sys.executable, "-c", blocks(ROOT / "README.md", "python")])
    command = run(["bash", "-c", "recallplan plan 'Kafka vs SQS'"], env=os.environ | {"PATH": path})

    assert (script.stderr, script.returncode) == ("", 0)
    assert "facet: 'Kafka'" in command.stdout
