"""What a sync leaves alone, and how it gets over a failure."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from executors.errors import StoreError
from executors.stores.sqlite.store import SqliteStore
from retrieval import Memory
from retrieval.files.sync import manifest
from tests.retrieval.files.conftest import rows_of, stored, write
from tests.retrieval.files.syncing import changes, synced, texts, turn
from tests.servers.databases import empty_store

pytestmark = pytest.mark.usefixtures("embedded")


def test_only_what_it_brought_in_is_removed(recallplan, embedded):
    write("v/imported.md", "# A\nimported\n# B\ncut before the sync")
    recallplan("import", "v")
    recallplan("add", "by hand", "--source", "v/own.md")
    write("v/imported.md", "# A\nimported")
    write("v/own.md", "own")
    write("v2/other.md", "other")
    synced(recallplan, folder="v2")
    embedded.clear()
    assert (changes(synced(recallplan)), embedded) == ({"added": 1}, ["own\nown"])

    shutil.rmtree("v")
    report = synced(recallplan, "--allow-empty")

    assert texts() == ["by hand", "cut before the sync", "imported", "other"]
    assert "kept (--adopt removes them): 2" in report["notes"][0]
    synced(recallplan, "--allow-empty", "--adopt")
    assert texts() == ["by hand", "other"]


@pytest.mark.parametrize("order", [("v", "v/in"), ("v/in", "v")])
def test_nested_folders_share_their_records(recallplan, order):
    for name in ("v/out.md", "v/in/a.md", "v/in/b.md"):
        write(name, name)
    for folder in order * 2:
        synced(recallplan, folder=folder)
    assert texts() == ["v/in/a.md", "v/in/b.md", "v/out.md"]

    Path("v/in/a.md").unlink()
    Path("v/out.md").unlink()
    synced(recallplan, folder="v/in")

    assert texts() == ["v/in/b.md", "v/out.md"]


def test_a_message_stays_while_any_synced_file_has_it(recallplan):
    copies = [write(name, turn(1, "hello")) for name in ("v/a.jsonl", "v/b.jsonl", "w/a.jsonl")]
    synced(recallplan), synced(recallplan, folder="w")

    for path in (copies[1], copies[0], copies[2]):
        assert texts() == ["hello"]
        path.unlink()
        synced(recallplan, "--allow-empty", folder=path.parent)

    assert texts() == []
    assert '"state"' not in recallplan.run("export")[1]


def test_an_empty_or_missing_folder_removes_nothing_unasked(recallplan):
    assert "there is no folder v" in recallplan.error("sync", "v")
    assert not Path("recallplan.db").exists()
    write("v/a.md", "one")
    write("v/.obsidian/app.json", "{}")
    write("v/photo.png", b"\x89PNG")
    synced(recallplan)

    Path("v/a.md").unlink()
    assert "has no notes or chats, so nothing was removed" in recallplan.error("sync", "v")
    shutil.rmtree("v")
    assert "pass --allow-empty" in recallplan.error("sync", "v")

    assert texts() == ["one"]
    assert changes(synced(recallplan, "--allow-empty")) == {"removed": 1}


def test_an_unreadable_subfolder_keeps_its_records(recallplan, monkeypatch):
    def scandir(path, real=os.scandir):  # permissions would not stop a test that runs as root
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    write("v/locked/deep/a.md", "hidden")
    write("v/b.md", "old")
    Path("v/link.md").symlink_to(write("disk/c.md", "linked").resolve())
    synced(recallplan)
    shutil.rmtree("disk")
    monkeypatch.setattr(os, "scandir", scandir)
    write("v/b.md", "new")

    assert len(synced(recallplan, status=1)["unread"]) == 2
    assert "locked: Permission denied" in recallplan.log
    assert texts() == ["hidden", "linked", "new"]
    synced(recallplan, "--allow-empty")
    assert texts() == ["new"]


TRANSCRIPT = turn(1, "first") + turn(2, "second")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("a.md", "# A\nfirst\n# B\nsecond", b"\0\1\2" * 50),
        ("a.jsonl", TRANSCRIPT, ""),
        ("a.jsonl", TRANSCRIPT, "<html>Sign in</html>"),
        ("a.jsonl", TRANSCRIPT, TRANSCRIPT[:-20]),
        ("a.jsonl", TRANSCRIPT, turn(1, "first") + "{oops\n" + turn(1, "first")),
    ],
    ids=["binary", "emptied", "replaced", "cut off", "bad line"],
)
def test_a_file_that_turns_bad_keeps_its_records(recallplan, name, good, bad):
    write(f"v/{name}", good)
    synced(recallplan)
    write(f"v/{name}", bad)
    write("v/z.md", "third")

    for _ in range(2):
        (problem,) = synced(recallplan, status=1)["unread"]
        assert name in problem
        assert texts() == ["first", "second", "third"]
    write(f"v/{name}", good)
    assert changes(synced(recallplan)) == {}


def test_a_deleted_record_returns_and_a_correction_stays(recallplan, embedded):
    write("v/a.md", "# Door\nThe code is 1234.\n# Key\nUnder the mat.")
    synced(recallplan)
    door, key = stored()
    with Memory("recallplan.db") as memory:
        memory.correct(door.id, text="The code is 4321.")
        memory.delete(key.id)

    assert "bring back: 1 (a.md)" in synced(recallplan)["notes"][0]
    embedded.clear()
    Path("v/a.md").rename("v/b.md")
    synced(recallplan)
    assert (texts(), embedded) == (["The code is 4321.", "Under the mat."], [])
    assert rows_of()[0].uncorrected().text == door.text

    write("v/b.md", "# Door\nThe code is 9999.")
    assert "corrections that an edit" in synced(recallplan)["notes"][0]
    assert texts() == ["The code is 9999."]


def test_a_model_that_comes_later_embeds_what_has_no_vectors(recallplan):
    write("v/a.md", "one")
    assert synced(recallplan, "--embedder", "none")["embedded"] == 0

    assert synced(recallplan)["embedded"] == 1
    assert rows_of()[0].vectors


@pytest.mark.parametrize("is_undone", [False, True], ids=["same files", "files changed back"])
def test_the_next_run_repairs_a_stop_at_any_write(recallplan, monkeypatch, embedded, is_undone):
    old = {"v/a.md": "# A\none\n# B\ntwo", "v/b.md": "three", "v/c.md": "four"}
    new = {"v/a.md": "# A\nuno\n# C\nfive", "v/d.md": "three", "v/e.md": "six"}

    def lay_out(files):
        shutil.rmtree("v", ignore_errors=True)
        for name, text in files.items():
            write(name, text)

    def stopping(method):
        def stop(*arguments, **options):
            if next(writes) == last:
                raise StoreError("stopped")
            return method(*arguments, **options)

        return stop

    monkeypatch.setattr(manifest, "_RECORDS_PER_ROW", 1)
    monkeypatch.setattr(manifest, "_EDIT_CHARACTERS", 500)
    for last in range(100):
        store = ("--store", f"{last}.db")
        lay_out(old)
        synced(recallplan, *store)
        lay_out(new)
        embedded.clear()
        with monkeypatch.context() as patch:
            writes = count()
            for name in ("put", "delete", "edit_state"):
                patch.setattr(SqliteStore, name, stopping(getattr(SqliteStore, name)))
            if recallplan.run("sync", "v", *store)[0] == 0:
                break
        lay_out(old if is_undone else new)
        synced(recallplan, *store)

        expected = ["four", "one", "three", "two"] if is_undone else ["five", "six", "three", "uno"]
        assert texts(store[1]) == expected, last
        assert is_undone or not [text for text in embedded if "three" in text]
        lay_out({})
        synced(recallplan, *store, "--allow-empty")
        assert texts(store[1]) == [], last
    assert 5 < last < 99


def test_provenance_goes_with_an_export_and_with_the_tenant(recallplan, standalone_store):
    mongodb = ("--store", empty_store(standalone_store))
    write("v/a.md", "one")
    write("v/b.md", "two")
    synced(recallplan)
    recallplan("export", "all.jsonl")
    recallplan("import", "all.jsonl", *mongodb)

    Path("v/a.md").rename("v/c.md")
    Path("v/b.md").unlink()
    report = synced(recallplan, *mongodb)
    assert (changes(report), report["embedded"]) == ({"moved": 1, "removed": 1}, 0)
    assert texts(mongodb[1]) == ["one"]

    recallplan("delete", "--all", *mongodb)
    assert changes(synced(recallplan, *mongodb)) == {"added": 1}


def test_a_file_that_gives_the_id_of_another_record_leaves_it_alone(recallplan):
    recallplan("add", "mine", "--id", "7")
    write("v/keep.md", "kept")
    for text in ("theirs", "theirs, edited"):
        rows = [{"id": "7", "memory": text, "hash": "h"}, {"id": "8", "memory": "new", "hash": "h"}]
        write("v/memories.json", json.dumps({"results": rows}))
        assert "would replace" in " ".join(synced(recallplan)["notes"])
        assert texts() == ["kept", "mine", "new"]

    Path("v/memories.json").rename("away.json")
    synced(recallplan)
    assert texts() == ["kept", "mine"]

    Path("away.json").rename("v/memories.json")
    synced(recallplan)
    recallplan("sync", "v", "--adopt")
    assert texts() == ["kept", "new", "theirs, edited"]


def test_a_folder_whose_notes_are_all_emptied_removes_nothing_unasked(recallplan):
    files = [write(f"v/{name}.txt", name) for name in "ab"]
    synced(recallplan)

    for file in files:
        file.write_text("")

    assert "--allow-empty" in recallplan.error("sync", "v")
    assert texts() == ["a", "b"]


def test_an_imported_note_that_was_renamed_before_the_first_sync_is_a_move(recallplan, embedded):
    write("v/deep/old.md", "rye")
    write("w/deep/old.md", "another folder's")
    recallplan("import", "v", "w")
    embedded.clear()
    Path("v/deep/old.md").rename("v/new.md")

    recallplan("sync", "v", "--adopt")

    assert (texts(), embedded) == (["another folder's", "rye"], [])


def test_a_note_outlives_a_link_to_it_and_a_linked_folder_is_named(recallplan):
    write("v/b.md", "real")
    write("elsewhere/c.md", "outside")
    Path("v/a.md").symlink_to("b.md")
    Path("v/shared").symlink_to("../elsewhere")
    assert "links to folders, not followed: 1 (shared)" in synced(recallplan)["notes"]

    Path("v/a.md").unlink()
    synced(recallplan)
    recallplan("import", "v")

    assert texts() == ["real"]
    assert "links to folders, not followed: 1 (v/shared)" in recallplan.log


def test_slack_names_follow_the_list_of_users(recallplan):
    message = {"type": "message", "user": "U1", "ts": "1773651600.000100", "text": "hello"}
    write("v/general/2026-03-16.json", json.dumps([message]))
    synced(recallplan)

    write("v/users.json", json.dumps([{"id": "U1", "name": "teo", "real_name": "Teo"}]))
    synced(recallplan)

    assert [row.actor for row in rows_of()] == ["Teo"]
