"""The grammar, hashes, ids and versions."""

import dataclasses
import hashlib
import re
import subprocess
import sys
from enum import Enum

import pytest

import retrieval
from retrieval import tables
from retrieval.kinds import graph
from retrieval.tables import (
    EBNF_GRAMMAR,
    SCHEMA_V,
    ActionKind,
    ExchangeKind,
    GrammarError,
    Persona,
    SchemaError,
    SchemaVersion,
    VersionMismatch,
    Visibility,
    canonical_action_key,
    grammar,
    json_dumps_canonical,
    make_run_id,
)
from retrieval.tables.versions import require_compatible

ENUMS = {each for each in vars(grammar).values() if isinstance(each, type(Enum)) and len(each)}
READERS = [
    (tables.action_kind_from_value, "Order Post", ActionKind.ORDER_POST),
    (tables.action_kind_from_value, "OrderPost", ActionKind.ORDER_POST),
    (tables.action_kind_from_value, "ORDER-POST", ActionKind.ORDER_POST),
    (tables.normalize_visibility, " Room ", Visibility.ROOM),
    (tables.exchange_kind_from_value, "GIFT", ExchangeKind.GIFT),
    (tables.edge_kind_from_value, "Self to agent", graph.EdgeKind.SELF_TO_AGENT),
]


def test_the_ebnf_lists_exactly_the_enums_terminals():
    productions = re.findall(r'^([a-z_]+) = ("\w+"(?: \| "\w+")*) ;$', EBNF_GRAMMAR, re.M)
    listed = {name.title().replace("_", ""): re.findall(r"\w+", rest) for name, rest in productions}

    assert len(productions) == len(EBNF_GRAMMAR.splitlines())
    assert listed == {each.__name__: [member.value for member in each] for each in ENUMS}


def test_members_are_upper_snake_and_values_and_fields_lower_snake():
    members = [member for each in ENUMS for member in each]
    fields = [name for each in vars(tables).values() for name in getattr(each, "model_fields", ())]

    assert [member.name for member in members] == [member.upper() for member in members]
    assert "goal_congruence" in fields
    assert all(map(tables.is_lower_snake, [*members, *fields]))


@pytest.mark.parametrize(("read", "spelt", "member"), READERS)
def test_free_spelling_is_normalised_and_anything_else_is_refused(read, spelt, member):
    assert read(spelt) is member
    for wrong in (spelt + "s", "", None, 3, [spelt]):
        with pytest.raises(GrammarError, match=f"unknown .*: use .*{member}"):
            read(wrong)


@pytest.mark.parametrize("wrong", ["", "A", "a b", "a__b", "_a", "a_", "1a", "é", "a\n", None])
def test_what_is_not_lower_snake(wrong):
    tables.assert_lower_snake("a1_2b")
    with pytest.raises(GrammarError, match="topic must be lower_snake"):
        tables.assert_lower_snake(wrong, "topic")


def test_an_action_has_one_key_and_other_actions_have_others():
    assert canonical_action_key(ActionKind.WAIT) == canonical_action_key("Wait", {}) == "wait"
    assert canonical_action_key("Gift", {"to": "bo", "n": 1}) == 'gift:{"n":1,"to":"bo"}'
    assert canonical_action_key("gift", n=1, to="bo") == 'gift:{"n":1,"to":"bo"}'
    assert canonical_action_key("gift", n="1") != canonical_action_key("gift", n=1)


@pytest.mark.parametrize("hash_of", [tables.hash_row, tables.hash_context, tables.hash_state])
def test_a_hash_is_the_sha256_of_the_canonical_json(hash_of):
    value = {"b": [1.5, None], "a": {"茶": True, "é": Visibility.ROOM}}
    text = '{"a":{"é":"room","茶":true},"b":[1.5,null]}'

    assert json_dumps_canonical(value) == text
    assert hash_of(value) == hashlib.sha256(text.encode()).hexdigest()
    assert hash_of(Persona(persona_id="p", label="Shy")) == hash_of(
        {"label": "Shy", "persona_id": "p", "traits": {}}
    )


@pytest.mark.parametrize("value", [float("nan"), {"a"}, "\ud800", {1: 1, "a": 1}, b""])
def test_what_json_cannot_hold_has_no_hash(value):
    with pytest.raises(SchemaError, match="cannot be written as JSON"):
        tables.hash_state({"state": value})


def test_run_ids():
    assert re.fullmatch("run_[0-9a-f]{6}", make_run_id())
    assert re.fullmatch("tea_market_[0-9a-f]{6}", make_run_id("Tea Market"))
    assert len({make_run_id() for _ in range(5)}) > 1
    for wrong in ("", "!", "7up", "茶", None):
        with pytest.raises(GrammarError, match="prefix must be lower_snake"):
            make_run_id(wrong)


@pytest.mark.parametrize(
    ("major", "minor", "compatible", "successor"),
    [
        (0, 0, True, False),
        (0, 1, True, False),
        (0, 2, True, True),
        (0, 3, True, False),
        (1, 0, False, True),
        (1, 2, False, False),
        (2, 0, False, False),
    ],
)
def test_only_a_major_step_breaks(major, minor, compatible, successor):
    version = SchemaVersion(major, minor, "2026-01-01")

    assert tables.is_compatible(version) is compatible
    assert tables.is_successor_of(version, SCHEMA_V) is successor


def test_a_version_is_frozen_and_checked():
    assert dataclasses.astuple(SCHEMA_V) == (0, 1, "2025-09-20")
    with pytest.raises(dataclasses.FrozenInstanceError):
        SCHEMA_V.minor = 2
    for wrong in [(-1, 0, "2025-09-20"), (0, True, "2025-09-20"), (0, 1, "20250920"), (0, 1, 5)]:
        with pytest.raises(SchemaError):
            SchemaVersion(*wrong)
    with pytest.raises(VersionMismatch, match=r"a.parquet has schema version 1.0 .* reads 0.x"):
        require_compatible(SchemaVersion(1, 0, "2026-01-01"), "a.parquet")


def test_the_errors_are_the_librarys_and_the_graphs():
    assert (SchemaError, GrammarError) == (graph.SchemaError, graph.GrammarError)
    assert issubclass(VersionMismatch, retrieval.InputError)


def test_the_library_and_its_graph_load_without_the_contracts():
    loaded = "{'pydantic', 'pyarrow', 'retrieval.tables'} & sys.modules.keys()"
    code = f"import sys, retrieval.kinds.graph; print({loaded})"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
