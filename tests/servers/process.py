"""One mongod or mongos process: start it, wait for it, kill it."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pymongo import MongoClient

from tests.servers import binaries

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
# Every wait polls, so a long limit costs nothing until something is wrong.
PATIENCE_SECONDS = 120
_LOG_TAIL_LINES = 15


class ServerError(RuntimeError):
    """A server did not reach the expected state. The message ends with its log."""


class Server:
    """A server that keeps its port and its data across a kill and a restart."""

    def __init__(self, program: binaries.Program, options: Sequence[str], folder: Path) -> None:
        self.port = free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self._name = f"{program} at {self.address}"
        self._log = folder / "server.log"
        self._process: subprocess.Popen[bytes] | None = None
        self._command = [
            str(binaries.find(program)),
            f"--bind_ip={LOOPBACK}",
            f"--port={self.port}",
            "--nounixsocket",
            "--quiet",
            "--setParameter=enableTestCommands=1",
            "--setParameter=diagnosticDataCollectionEnabled=false",
            *options,
        ]
        if program == "mongod":
            self._command += [
                f"--dbpath={folder}",
                "--wiredTigerCacheSizeGB=0.256",
                # By default half of the start-up goes to filling 100 MB journal files with zeros.
                "--wiredTigerEngineConfigString=log=(prealloc=false,file_max=10MB)",
            ]

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        if self.running:
            raise ValueError(f"{self._name} is already running")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        # The log, unlike a connection, cannot be answered by a stranger that took the port.
        wait_for("start", lambda: b"Waiting for connections" in self._log.read_bytes(), [self])

    def kill(self) -> None:
        """Send SIGKILL. The data is disposable, and a clean shutdown takes seconds."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Stop the process for a while. Its connections stay open, and it answers nothing."""
        assert self._process is not None
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def command(self, name: str, value: Any = 1) -> dict[str, Any]:
        """Run an admin command on this very server, whatever its role."""
        # A client opened before replSetInitiate keeps an outdated view, so none is kept.
        with MongoClient(self.address, directConnection=True) as client:
            return client.admin.command(name, value)

    def log_tail(self) -> str:
        lines = self._log.read_text(errors="replace").splitlines()[-_LOG_TAIL_LINES:]
        return "\n".join([f"Log of {self._name}:", *lines])


@contextmanager
def run_server(program: binaries.Program, *options: str) -> Iterator[Server]:
    """Run a server in a temporary folder, and leave neither behind."""
    with TemporaryDirectory(prefix=f"recallplan-{program}-") as folder:
        server = Server(program, options, Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.kill()


def wait_for(goal: str, probe: Callable[[], T | None], servers: Sequence[Server]) -> T:
    """Return the first true result of `probe`, giving up at once if one of `servers` exits."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (exited := [server for server in servers if not server.running]):
        if result := probe():
            return result
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    reason = "the process exited" if exited else f"timed out after {PATIENCE_SECONDS} s"
    logs = "\n".join(server.log_tail() for server in exited or servers)
    raise ServerError(f"MongoDB did not {goal}: {reason}.\n{logs}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]
