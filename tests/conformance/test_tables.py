"""`memory.tables` behaves alike on every store."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from executors.stores.table_rows import RowAccess, RowAppend, RowBatch
from retrieval import InputError
from retrieval.memory import operations_of
from retrieval.runs.reading import RowReader
from retrieval.runs.selecting import select_rows
from retrieval.tables import HoldingsRow, MessageRow, SchemaError, VersionMismatch, get_table
from tests.conformance.matrix import on, on_each_database, on_each_write_path, on_one_store
from tests.table_rows import ASKED, decision, holding, message, oracle_call, pages, scenario
from tests.toy_models import finish, store_of


def test_rows_of_each_kind_are_read_back_and_messages_are_searched(memory):
    said = message("The price of wheat will fall", claims={"$a.b\0": [1, {"é": None}]})
    assert memory.tables.append("holdings", [holding(7), HoldingsRow(**holding(3))]) == 2
    assert memory.tables.append("Messages", iter([said]), run="r1") == 1

    assert memory.tables.read("holdings") == [HoldingsRow(**holding(3)), HoldingsRow(**holding(7))]
    assert memory.tables.runs() == {"default": {"holdings": 2}, "r1": {"messages": 1}}
    (hit,) = memory.search("wheat price").hits
    assert (hit.text, hit.actor, hit.kind) == (said["text"], "ana", "message")
    assert hit.metadata == {"table": "messages", "run": "r1", "tick": 1}
    assert memory.tables.read("messages", record=hit.id) == [MessageRow(**said)]
    assert memory.for_tenant("other").tables.read("messages", record=hit.id) == []
    assert memory.count() == 1


@on_each_database
def test_a_bad_row_is_named_and_nothing_is_stored(text_only):
    rows = [*(message(f"note {n}") for n in range(2001)), message("late", tick=-1)]
    with pytest.raises(SchemaError, match=r"rows\[2001\]\.tick must be a whole number"):
        text_only.tables.append("messages", rows)
    assert (text_only.tables.runs(), text_only.count()) == ({}, 0)


@on_each_database
def test_filters_agree_with_python_whatever_the_page_size(text_only):
    rows = [holding(n * 37 % 250, f"agent {n % 3}", quantity=n / 10) for n in range(60)]
    for run, part in (("b", rows[:20]), ("a", rows[20:40]), ("b", rows[40:])):
        text_only.tables.append("holdings", part, run=run)
    in_a, in_b = (sorted(x, key=lambda r: r["tick"]) for x in (rows[20:40], rows[:20] + rows[40:]))
    cases = [
        ({}, lambda r: True),
        ({"ticks": 37}, lambda r: r["tick"] == 37),
        ({"ticks": range(37, 148)}, lambda r: 37 <= r["tick"] < 148),
        ({"ticks": range(5, 5)}, lambda r: False),
        ({"run": "b"}, lambda r: r in in_b),
        ({"run": "none"}, lambda r: False),
        ({"where": {"agent_id": "agent 1"}}, lambda r: r["agent_id"] == "agent 1"),
        ({"where": {"agent_id": {"$ne": "agent 1"}}}, lambda r: r["agent_id"] != "agent 1"),
        ({"where": {"quantity": 0.3}}, lambda r: r["quantity"] == 0.3),
        ({"where": {"bucket": 1}}, lambda r: 100 <= r["tick"] < 200),
        ({"where": {"tick": {"$gt": 36.5, "$lt": 10**30}}}, lambda r: r["tick"] >= 37),
        ({"where": {"tick": {"$nin": [37]}}}, lambda r: r["tick"] != 37),
        ({"where": {"tick": {"$exists": True}}}, lambda r: True),
        (
            {"where": {"$or": [{"tick": 0}, {"quantity": {"$gte": 5.5}}]}},
            lambda r: r["tick"] == 0 or r["quantity"] >= 5.5,
        ),
    ]
    for options, test in cases:
        expected = [HoldingsRow(**row) for row in in_a + in_b if test(row)]
        assert text_only.tables.read("holdings", **options) == expected, options
        assert pages(text_only, "holdings", 7, **options) == expected, options


@on_each_database
def test_filters_reach_into_structs_and_take_any_spelling_of_a_word(text_only):
    odd = 'it\'s "é" \\ $x\n😀'
    rows = [message("a\0b", claims={"price": 3}), message(odd, "group"), message("a")]
    text_only.tables.append("messages", rows)

    def texts(where):
        return [row.text for row in text_only.tables.read("messages", where=where)]

    assert texts({"claims.price": {"$gt": 2}}) == texts({"text": "a\0b"}) == ["a\0b"]
    assert texts({"visibility_scope": "Group"}) == texts({"text": odd}) == [odd]
    assert texts({"text": "a", "stance_label": None}) == ["a"]


@on_one_store
@pytest.mark.parametrize(
    ("table", "options", "problem"),
    [
        ("holding", {}, "unknown table 'holding'"),
        ("holdings", {"where": {"agent": "ana"}}, "holdings has no column 'agent'"),
        ("holdings", {"where": {"$or": [{"tick": "3"}]}}, "tick must be a number"),
        ("holdings", {"where": {"agent_id": 3}}, "agent_id must be text"),
        ("holdings", {"where": {"tick.x": 3}}, "tick has no fields"),
        ("exchange", {"where": {"side": {"$in": ["bye"]}}}, "unknown side 'bye'"),
        ("messages", {"where": {"audience.group": "x"}}, "audience has agents, groups, rooms"),
        ("messages", {"where": {"claims": "x"}}, "claims.NAME"),
        ("holdings", {"where": []}, "a filter must be a mapping"),
        ("holdings", {"ticks": (1, 5)}, "ticks must be a tick, or a range"),
        ("holdings", {"ticks": range(0, 9, 2)}, "ticks must be"),
        ("holdings", {"limit": 0}, "limit must be"),
        ("holdings", {"run": ""}, "run must be"),
        ("holdings", {"cursor": "abc"}, "cursor must be exactly"),
    ],
)
def test_a_mistaken_read_is_an_error_and_never_empty(text_only, table, options, problem):
    with pytest.raises(InputError, match=problem):
        text_only.tables.read(table, **options)


@on_each_database
def test_a_cursor_keeps_its_place_through_writes(text_only):
    tables = text_only.tables
    tables.append("holdings", [holding(5, name) for name in "abc"])
    first = tables.read("holdings", limit=2)
    tables.append("holdings", [holding(1, "early"), holding(5, "d")])
    rest = tables.read("holdings", limit=2, cursor=first.next_cursor)
    assert ([row.agent_id for row in first + rest], rest.next_cursor) == (list("abcd"), None)
    with pytest.raises(InputError, match="earlier page of exchange"):
        tables.read("exchange", cursor=first.next_cursor)


@on_each_write_path
def test_an_append_with_an_id_is_stored_once_however_many_try(connect):
    clients = [connect(embedder=None) for _ in range(3)]
    rows = [message(f"note {n}") for n in range(5)]
    with ThreadPoolExecutor(3) as pool:
        stored = pool.map(lambda each: each.tables.append("messages", rows, id="t1"), clients)
    memory = clients[0]
    assert sorted(stored) == [0, 0, 5]
    assert memory.tables.append("messages", rows, id="t1") == 0
    assert (len(memory.tables.read("messages")), memory.count()) == (5, 5)
    assert memory.tables.append("messages", rows, id="t1", run="other") == 5
    assert memory.tables.delete_run("default") == 5
    assert memory.tables.append("messages", rows, id="t1") == 5


@on_each_database
@pytest.mark.parametrize("digests_collide", [False, True])
def test_a_recorded_call_is_found_by_all_five_values(text_only, monkeypatch, digests_collide):
    if digests_collide:
        monkeypatch.setattr("retrieval.runs.replay.xxh3_64_hexdigest", lambda _: "0" * 16)
    tables = text_only.tables
    others = [oracle_call('"other"', **{name: "other"}) for name in ASKED]
    tables.append("oracle_calls", [*others, oracle_call("1"), oracle_call("2")], run="r1")
    tables.append("oracle_calls", [oracle_call("3")], run="r2")
    assert tables.find_call(**ASKED).value_json == "1"
    assert tables.find_call(**ASKED, run="r2").value_json == "3"
    assert tables.find_call(**ASKED | {"engine": "new"}) is None
    assert text_only.for_tenant("other").tables.find_call(**ASKED) is None


@on("sqlite", "mongodb", "over_budget")
def test_plain_rows_leave_the_search_cache_alone(text_only):
    text_only.add("blue kettle", time="2026-01-01")
    text_only.search("kettle", now="2026-02-01")
    text_only.tables.append("holdings", [holding(1)])
    text_only.tables.append("oracle_calls", [oracle_call("1")])
    text_only.tables.delete_run("default")
    assert text_only.search("kettle", now="2026-02-01").cache == "hit"


@on_each_database
def test_viewers_read_count_and_delete_only_what_they_see(text_only):
    ana, bo = text_only.as_viewer("ana", groups=["ops"]), text_only.as_viewer("bo", groups=["hall"])
    cy = text_only.as_viewer("cy")
    said = [
        message("wheat open"),
        message("wheat ops", "group", audience={"groups": ["ops"]}),
        message("wheat hall", "room", channel_name="hall"),
        message("wheat direct", "private", audience={"agents": ["bo"]}),
        message("wheat aside", "private"),
    ]
    text_only.tables.append("messages", said)
    text_only.tables.append("scenarios_seen", [scenario(x) for x in (None, "public", "group")])
    cy.tables.append("decisions", [decision("hoard wheat")], run="secret", id="x")  # names ana
    cy.tables.append("oracle_calls", [oracle_call("1")], run="secret")

    seen = {ana: ["open", "ops", "direct", "aside"], bo: ["open", "hall", "direct"]}
    for viewer, words in seen.items():
        texts = [f"wheat {word}" for word in words]
        assert [row.text for row in pages(viewer, "messages", 1)] == texts
        assert {hit.text for hit in viewer.search("wheat").hits} == set(texts)
        counts = {"messages": len(texts), "scenarios_seen": 3 if viewer is ana else 2}
        assert viewer.tables.runs() == {"default": counts}
        assert viewer.tables.find_call(**ASKED) is None
        assert viewer.tables.delete_run("secret") == 0
    (hit,) = cy.search("hoard").hits
    assert (hit.owner, hit.visibility, hit.kind) == ("cy", "private", "decision")
    assert ana.tables.read("decisions", record=hit.id) == []
    assert cy.tables.find_call(**ASKED).value_json == "1"
    assert ana.tables.append("decisions", [decision("wait")], run="secret", id="x") == 1

    assert bo.tables.delete_run("default") == 5
    assert [row.text for row in text_only.tables.read("messages")] == ["wheat ops", "wheat aside"]
    assert text_only.tables.runs()["default"] == {"messages": 2, "scenarios_seen": 1}
    assert text_only.count() == 4


@on_each_database
def test_a_record_cannot_be_edited_away_from_its_row(text_only):
    text_only.tables.append("messages", [message("wheat", "private", audience={"agents": ["bo"]})])
    (record,) = text_only.records()
    edits = [
        lambda: text_only.update(record.id, text="redacted"),
        lambda: text_only.correct(record.id, text="barley"),
        lambda: text_only.update(record.id, expires="2099-01-01"),
        lambda: text_only.as_viewer("bo").update(record.id, visibility="public"),
        lambda: text_only.add_many([{"text": "first"}, {"text": "wheat", "id": record.id}]),
    ]
    for edit in edits:
        with pytest.raises(InputError, match=r"stands for a row of messages.*delete it"):
            edit()
    assert text_only.records() == [record]

    assert text_only.update(record.id, keywords=["grain"]).audience == ("bo",)
    text_only.add("my own", id="~row:mine")
    assert text_only.update("~row:mine", text="still mine").text == "still mine"


@on_one_store
def test_rows_without_prose_get_readable_records(text_only):
    wordless = message(" ", stance_label="worried", claims={"rain": {"days": [3, 4]}})
    chosen = decision("sell", action_candidates=[{"action": "hold", "score": 0.5}])
    text_only.tables.append("messages", [wordless])
    text_only.tables.append("decisions", [chosen])
    assert [record.text for record in text_only.records()] == [
        "inform about harvest (worried): rain: (days: (3, 4))",
        "Decided on action: sell.\nConsidered action: hold, score: 0.5.",
    ]


@on_each_database
def test_a_later_minor_version_is_read_and_a_later_major_one_is_refused(text_only):
    def write(run, version, access):
        body = json.dumps(holding(1, bucket=0, colour="gold"))
        batch = RowBatch("holdings", run, [1], [body], accesses=[access] if access else ())
        rows = finish(text_only, store_of(text_only).table_rows("default"))
        finish(text_only, rows.append(RowAppend(version, [batch]), None))

    write("minor", (0, 2), None)
    write("major", (1, 0), RowAccess("private", (), "ana"))
    with pytest.raises(VersionMismatch, match=r"run 'major' has schema version 1\.0"):
        text_only.tables.read("holdings")
    assert text_only.as_viewer("bo").tables.read("holdings") == [HoldingsRow(**holding(1))]
    assert text_only.tables.delete_run("major") == 1


@on_each_database
def test_a_long_read_does_not_see_an_append_that_commits_during_it(connect, monkeypatch):
    memory, other = connect(embedder=None), connect(embedder=None)
    memory.tables.append("holdings", [holding(tick) for tick in range(4)])
    monkeypatch.setattr("retrieval.runs.reading._PAGE", 2)
    ticks = []

    def take(rows):
        ticks.extend(row.values["tick"] for row in rows)
        other.tables.append("holdings", [holding(0), holding(9)])

    reader = finish(memory, RowReader.open(operations_of(memory).store))
    finish(memory, reader.scan(select_rows(get_table("holdings")), take))
    assert ticks == [0, 1, 2, 3]


@on("sqlite", "mongodb", "motor", "sharded")
def test_a_row_goes_with_its_record_its_run_or_its_tenant(text_only):
    tables, other = text_only.tables, text_only.for_tenant("other")
    for memory, run in ((text_only, "a"), (text_only, "b"), (other, "a")):
        memory.tables.append("messages", [message("one"), message("two")], run=run)
        memory.tables.append("holdings", [holding(1)], run=run)

    assert text_only.delete(where={"text": "one"}) == 2
    assert [row.text for row in tables.read("messages")] == ["two", "two"]
    assert (tables.delete_run("a"), tables.delete_run("a")) == (2, 0)
    assert (tables.runs(), text_only.count()) == ({"b": {"holdings": 1, "messages": 1}}, 1)
    text_only.drop_tenant()
    assert tables.runs() == {}
    tables.append("holdings", [holding(2)], run="b")
    assert tables.runs() == {"b": {"holdings": 1}}
    assert other.tables.runs() == {"a": {"holdings": 1, "messages": 2}}


@on_each_database
def test_large_rows_are_scanned_a_few_at_a_time(text_only):
    large = json.dumps("x" * 300_000)
    calls = (oracle_call(large if tick > 4 else "1", tick=tick) for tick in range(80))
    text_only.tables.append("oracle_calls", calls)
    parts = []

    reader = finish(text_only, RowReader.open(operations_of(text_only).store))
    finish(text_only, reader.scan(select_rows(get_table("oracle_calls")), parts.append))

    assert [row.place.tick for part in parts for row in part] == list(range(80))
    assert max(map(len, parts)) <= 40
    assert len(text_only.tables.read("oracle_calls", where={"cache_hit": False}, limit=70)) == 70
