"""The commands with `--viewer`, and what an import or a sync stores in a shared tenant."""

import json
from pathlib import Path

import pytest
from typer.main import get_command

from retrieval import Memory, cli
from tests.retrieval.files.conftest import stored, write
from tests.retrieval.files.syncing import changes, synced

NO_MODEL = ("--embedder", "none")
ANA, BO = ("--viewer", "ana"), ("--viewer", "bo")
PRIVATE = ("--visibility", "private")
CHAT = json.dumps([{"role": "user", "content": "I keep bees"}])


def accesses():
    return sorted((x.text, x.visibility, x.audience, x.owner or "") for x in stored())


def texts_for(name, *groups):
    with Memory("recallplan.db", embedder=None) as memory:
        return sorted(each.text for each in memory.as_viewer(name, groups=groups).records())


@pytest.fixture
def team(recallplan):
    with Memory("recallplan.db", embedder=None) as memory:
        ana, turn = memory.as_viewer("ana"), {"thread": "t", "key": "launch"}
        ana.add("The launch is in May", id="open", time="2026-03-01", **turn)
        ana.add("The launch is a SECRET", id="secret", visibility="private", **turn)
        ana.add("The launch needs servers", id="ops", visibility="group", audience=["ops"])
        ana.add("An old SECRET", id="secret-old", visibility="private", expires="2020-01-01")
        memory.for_tenant("secret-tenant").add("Another team's")


def test_every_command_that_opens_a_store_takes_a_viewer():
    def leaves(command):
        members = getattr(command, "commands", None)
        return [x for each in members.values() for x in leaves(each)] if members else [command]

    # In the service, each key names its own viewer.
    commands = get_command(cli.app).commands
    found = [x for n in commands.keys() - {"eval", "serve", "keys"} for x in leaves(commands[n])]
    options = {x.name: {each.name for each in x.params} for x in found}
    opening = {name: own for name, own in options.items() if "store" in own}

    assert {"mcp", "search", "read"} < opening.keys()
    assert [name for name, own in opening.items() if not {"viewer", "group"} <= own] == []


@pytest.mark.parametrize("form", [(), ("--json",)])
@pytest.mark.parametrize(
    "command",
    [
        ("search", "when is the launch?", "--explain", *NO_MODEL),
        ("context", "when is the launch?", "--profile", *NO_MODEL),
        ("list",),
        ("show", "open"),
        ("history", "launch"),
        ("stats",),
    ],
    ids=lambda command: command[0],
)
def test_nothing_hidden_is_printed(recallplan, team, command, form):
    assert "secret" in recallplan(*command, *form).lower()

    assert "secret" not in (recallplan(*command, *form, *BO) + recallplan.log).lower()


def test_groups_come_from_options_or_the_environment(recallplan, team, monkeypatch):
    def ids(*options):
        return {
            each["id"] for each in json.loads(recallplan("list", "--json", *options))["records"]
        }

    assert ids(*BO) == {"open"}
    assert ids(*BO, "--group", "sales", "--group", "ops") == {"open", "ops"}
    monkeypatch.setenv("RECALLPLAN_VIEWER", "ana")
    monkeypatch.setenv("RECALLPLAN_GROUPS", "sales ops")
    assert ids() == {"open", "ops", "secret"}


@pytest.mark.parametrize(
    "command", [("show",), ("history",), ("edit", "--text", "New", *NO_MODEL), ("delete",)]
)
@pytest.mark.parametrize(("hidden", "unknown"), [("secret", "nobody"), ("se...et", "no...dy")])
def test_a_hidden_id_is_answered_as_an_unknown_one(recallplan, team, command, hidden, unknown):
    before = stored()

    answers = [str(recallplan.run(*command, id, *BO)) + recallplan.log for id in (hidden, unknown)]

    assert answers[0].replace(hidden, unknown) == answers[1]
    assert stored() == before


def test_a_viewer_deletes_purges_and_exports_only_what_they_see(recallplan, team):
    assert "secret" not in recallplan("export", *BO).lower()
    assert recallplan("purge", *BO) == "purged 0\n"
    assert recallplan("delete", "--where", '{"key": "launch"}', *BO) == "deleted 1\n"

    assert {each.id for each in stored()} == {"secret", "ops", "secret-old"}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("delete", "--all", *BO), "a viewer cannot delete the whole tenant"),
        (("reembed", *NO_MODEL, *BO), "a viewer cannot reembed"),
        (("upgrade", *BO), "a viewer cannot upgrade"),
        (("list", "--group", "ops"), "--group needs --viewer"),
        (("list", "--viewer", " "), "the viewer is blank"),
        (("add", "Hi", "--visibility", "group", *NO_MODEL, *BO), "audience"),
    ],
)
def test_refusals(recallplan, team, command, cause):
    before = stored()

    assert cause in recallplan.error(*command)
    assert stored() == before


def test_an_empty_variable_does_not_show_everything(recallplan, team, monkeypatch):
    monkeypatch.setenv("RECALLPLAN_VIEWER", "")

    assert "the viewer is blank" in recallplan.error("list")


def test_add_and_edit_set_who_sees_a_record(recallplan):
    recallplan("add", "Mine", "--id", "a", *PRIVATE, *ANA, *NO_MODEL)
    assert accesses() == [("Mine", "private", (), "ana")]

    shared = ("--visibility", "room", "--audience", "lobby")
    recallplan("edit", "a", *shared, *ANA, "--group", "lobby", *NO_MODEL)
    assert accesses() == [("Mine", "room", ("lobby",), "ana")]


def test_two_viewers_import_one_chat_privately_and_each_only_once(recallplan):
    for viewer in (ANA, BO, ANA, BO):
        recallplan.imported("chat.json", CHAT, *viewer, *PRIVATE)

    assert accesses() == [("I keep bees", "private", (), name) for name in ("ana", "bo")]


def test_a_public_import_is_shared_and_a_private_one_does_not_take_it_away(recallplan):
    recallplan.imported("chat.json", CHAT, *ANA)
    assert len(recallplan.imported("chat.json", CHAT, *BO)) == 1

    recallplan.imported("chat.json", CHAT, *BO, *PRIVATE)
    assert [each[1:] for each in accesses()] == [("private", (), "bo"), ("public", (), "ana")]


def test_a_private_note_stays_private_as_it_grows_until_it_is_shared(recallplan):
    recallplan.imported("n.md", "# One\n\nFirst.\n", *ANA, *PRIVATE)
    longer = "# One\n\nFirst, edited.\n\n# Two\n\nSecond.\n"

    assert len(recallplan.imported("n.md", longer, *ANA)) == 2
    assert texts_for("bo") == []

    recallplan.imported("n.md", longer, *ANA, "--visibility", "public")
    assert texts_for("bo") == ["First, edited.", "Second."]


def test_a_row_with_a_hidden_id_replaces_nothing(recallplan, team):
    recallplan.imported("r.jsonl", '{"id": "secret", "text": "Overwritten"}', *BO)

    assert "SECRET" not in recallplan.log
    assert "The launch is a SECRET" in texts_for("ana")
    assert "Overwritten" in texts_for("bo")


def test_a_file_cannot_name_an_owner(recallplan):
    recallplan.imported("r.jsonl", '{"text": "A", "owner": "ana", "visibility": "private"}', *BO)
    recallplan.imported("r.csv", "text,owner\nB,ana\n", *BO)

    assert accesses() == [("A", "private", (), "bo"), ("B", "public", (), "bo")]


def test_columns_restrict_rows_but_never_widen_the_option(recallplan):
    table = "text,Visibility,Audience\nA,Private,\nB,group,ops;hr\nC,public,\nD,room,\n"

    recallplan.imported("r.csv", table, *ANA, "--group", "ops")
    assert [each[:3] for each in accesses()] == [
        ("A", "private", ()),
        ("B", "group", ("ops", "hr")),
        ("C", "public", ()),
        ("D", "private", ()),
    ]

    recallplan.imported("r.csv", table, *ANA, "--group", "ops", *PRIVATE)
    assert texts_for("bo", "ops") == []


@pytest.mark.parametrize(
    ("cell", "options"), [("10 km", ()), ("private", ("--map", "visibility="))]
)
def test_columns_that_mean_something_else_are_only_metadata(recallplan, cell, options):
    table = f"text,visibility,audience,owner\nFog,{cell},pilots,Met Office\n"

    (record,) = recallplan.imported("weather.csv", table, *options)

    assert (record.visibility, record.audience, record.owner) == ("public", (), None)
    assert record.metadata == {"visibility": cell, "audience": "pilots", "owner": "Met Office"}


def test_an_import_that_its_viewer_could_not_see_is_refused(recallplan):
    error = recallplan.refused("chat.json", CHAT, *ANA, "--visibility", "group", "--audience", "hr")

    assert "add one of those groups with --group" in error


def test_front_matter_restricts_a_note(recallplan):
    write("v/a.md", "---\nVisibility: private\n---\nMine.\n")
    write("v/b.md", "---\nvisibility: group\naudience: [ops]\n---\nOurs.\n")
    write("v/c.md", "Anyone's.\n")

    synced(recallplan, *ANA, "--group", "ops", *NO_MODEL)

    assert texts_for("bo") == ["Anyone's."]
    assert texts_for("bo", "ops") == ["Anyone's.", "Ours."]


def test_later_syncs_keep_to_the_folders_visibility(recallplan):
    write("v/a.md", "First.\n")
    synced(recallplan, *ANA, *PRIVATE, *NO_MODEL)
    Path("v/a.md").rename("v/moved.md")
    write("v/b.md", "Second.\n")

    assert changes(synced(recallplan, *ANA, *NO_MODEL)) == {"added": 1, "moved": 1}
    assert texts_for("bo") == []

    synced(recallplan, *ANA, "--visibility", "public", *NO_MODEL)
    assert texts_for("bo") == ["First.", "Second."]


def test_a_sync_neither_counts_nor_removes_another_viewers_copies(recallplan):
    write("v/a.md", "First.\n")
    write("v/b.md", "Second.\n")
    synced(recallplan, *ANA, *PRIVATE, *NO_MODEL)

    assert changes(synced(recallplan, *BO, *PRIVATE, *NO_MODEL)) == {"added": 2}
    Path("v/a.md").unlink()
    assert changes(synced(recallplan, *BO, *NO_MODEL)) == {"removed": 1}

    assert (texts_for("ana"), texts_for("bo")) == (["First.", "Second."], ["Second."])


def test_a_moved_folder_or_a_forgotten_viewer_does_not_publish_private_notes(recallplan):
    write("v/a.md", "First.\n")
    synced(recallplan, *ANA, *PRIVATE, *NO_MODEL)

    assert "a viewer has synced" in recallplan.error("sync", "v", *NO_MODEL)
    Path("v").rename("diary")
    assert "may have moved here" in recallplan.error("sync", "diary", *ANA, *NO_MODEL)
    recallplan("sync", "diary", *ANA, *PRIVATE, *NO_MODEL)
    assert texts_for("bo") == []

    write("his/b.md", "Second.\n")
    recallplan("sync", "his", *BO, *NO_MODEL)
    assert texts_for("bo") == ["Second."]


def test_sharing_a_file_is_not_reported_as_replacing_its_records(recallplan):
    write("a.jsonl", '{"id": "a", "text": "First"}')
    recallplan("import", "a.jsonl", *ANA, *PRIVATE, *NO_MODEL)

    output = recallplan("import", "a.jsonl", *ANA, "--visibility", "public", "--json", *NO_MODEL)

    assert texts_for("bo") == ["First"]
    assert "different ones" not in output
