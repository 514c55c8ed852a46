"""A list of batches that spills to a temporary file, so that its memory use is bounded."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Generic, TypeVar

from executors.drivers.workers import stop_if_cancelled
from executors.errors import StoreError

T = TypeVar("T")


class Spool(Generic[T]):
    """Can be iterated many times. Only the last batch is held in memory.

    A worker whose task was cancelled stops at its next batch.
    """

    def __init__(self, files: ExitStack) -> None:
        self._files = files
        self._file: IO[bytes] | None = None
        self._starts: list[int] = []
        self._last: list[T] = []
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        return (item for batch in self.batches() for item in batch)

    def append(self, batch: list[T]) -> None:
        stop_if_cancelled()
        if self._last:
            with _translating_errors():
                if self._file is None:
                    self._file = self._files.enter_context(_temporary_file())
                self._starts.append(self._file.seek(0, 2))
                pickle.dump(self._last, self._file)
                self._file.flush()
        self._last = batch
        self._count += len(batch)

    def batches(self) -> Iterator[list[T]]:
        for start in self._starts:
            assert self._file
            stop_if_cancelled()
            with _translating_errors():
                self._file.seek(start)
                batch = pickle.load(self._file)
            yield batch
        if self._last:
            yield self._last


@contextmanager
def _temporary_file() -> Iterator[IO[bytes]]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        yield file
    finally:
        with suppress(OSError):  # on a full disk, close() fails again as it flushes
            file.close()


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot use a temporary file for so many records: {error}") from error
