"""A disk that is full, and a file or folder that may only be read."""

import os
import resource
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from retrieval import Memory, StoreError
from tests.faults.support import TOY, found, in_child, stored

KEPT = {"a": "note kept"}
NOBODY = 65534
WRITES = (
    lambda memory: memory.add("note new"),
    lambda memory: memory.add_many([{"text": "note new"}] * 3),
    lambda memory: memory.update("a", text="note changed"),
    lambda memory: memory.delete("a"),
    lambda memory: memory.drop_tenant(),
)


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def fill_the_disk(path):
    with Memory(path, embedder=TOY) as memory:
        memory.add("note kept", id="a")
        log = Path(f"{path}-wal").stat().st_size
        for room in (0, 5000):  # none, and some for the start of a write
            with files_limited_to(log + room):
                for write in WRITES:
                    with pytest.raises(StoreError, match="disk"):
                        write(memory)
                assert found(memory) == KEPT
        memory.add("note later", id="b")


def test_a_full_disk_fails_each_write_whole_and_the_memory_goes_on(path):
    in_child(fill_the_disk, path)

    with Memory(path, embedder=TOY) as memory:
        assert found(memory) == stored(memory) == KEPT | {"b": "note later"}


def create_on_a_full_disk(path):
    for room in (0, 10_000, 40_000):
        with files_limited_to(room), pytest.raises(StoreError, match="disk"):
            Memory(path, embedder=TOY)


def test_a_store_that_a_full_disk_left_unfinished_is_finished_later(path):
    in_child(create_on_a_full_disk, path)

    with Memory(path, embedder=TOY) as memory:
        memory.add("note kept", id="a")
        assert found(memory) == KEPT


def spool_to_a_full_disk(store):
    records = [{"text": "note new"}] * 2001
    with Memory(store, embedder=None) as memory:
        tempfile.gettempdir()
        for room in (0, 1000):
            with files_limited_to(room), pytest.raises(StoreError, match="temporary file"):
                memory.add_many(records)
        memory.add("note kept", id="a")
        return stored(memory)


def test_a_full_temporary_folder_stores_nothing(store):
    assert in_child(spool_to_a_full_disk, store) == KEPT


@contextmanager
def store_of_an_ordinary_user():
    if os.getuid() == 0:  # root ignores file permissions
        with Memory(":memory:", embedder=TOY) as memory:  # import while the files are readable
            for write in (lambda memory: memory.add("note", id="a"), found, *WRITES):
                write(memory)
        os.setuid(NOBODY)
    with tempfile.TemporaryDirectory() as folder:
        with Memory(path := Path(folder, "memory.db"), embedder=TOY) as memory:
            memory.add("note kept", id="a")
        yield path


@contextmanager
def read_only(*paths):
    for path in paths:
        path.chmod(0o555)
    try:
        yield
    finally:
        for path in paths:
            path.chmod(0o755)


def use_read_only(file, folder):
    with store_of_an_ordinary_user() as path:
        locked = [path] * file + [path.parent] * folder
        before = path.read_bytes()
        with read_only(*locked):
            memory = Memory(path, embedder=TOY)
            for write in WRITES:
                with pytest.raises(StoreError, match="readonly"):
                    write(memory)
            assert found(memory) == KEPT
        assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)

        with Memory(path, embedder=TOY) as owner:
            owner.add("note later", id="b")
        with read_only(*locked):
            assert set(found(memory)) == {"a", "b"}
        with memory:
            memory.delete("b")
            return found(memory)


@pytest.mark.parametrize(("file", "folder"), [(True, False), (False, True), (True, True)])
def test_a_read_only_store_is_searched_as_it_is_now_and_refuses_writes(file, folder):
    assert in_child(use_read_only, file, folder) == KEPT


def create_in_a_read_only_folder():
    with store_of_an_ordinary_user() as path, read_only(path.parent):
        Memory(path.with_name("new.db"))


def test_no_store_is_created_in_a_read_only_folder():
    with pytest.raises(StoreError, match="its folder is read-only"):
        in_child(create_in_a_read_only_folder)
