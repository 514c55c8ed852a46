"""Payloads, rows, the catalogue, and the checker of many rows."""

import dataclasses
import json
import pickle
import re
from decimal import Decimal
from functools import reduce
from types import MappingProxyType

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrieval import InputError, Memory, tables
from retrieval.tables import (
    ActionCandidate,
    AffectState,
    AppraisalVector,
    DecisionHead,
    EventEnvelopeRow,
    GrammarError,
    GraphEdit,
    HoldingsRow,
    Interpretation,
    RepresentationPatch,
    SchemaError,
    get_table,
)
from retrieval.tables.checking import check_rows
from retrieval.tables.rows import addressees

COLUMNS = {
    "messages": "sender_agent_id channel_name visibility_scope audience:struct speech_act"
    " topic_label stance_label? claims:struct style:struct text?",
    "decisions": "agent_id chosen_action:struct action_candidates:list<struct>"
    " token_value_estimates:struct",
    "oracle_calls": "agent_id engine signature_id persona_id persona_hash representation_hash"
    " context_hash value_json latency_ms:float64 cache_hit:int64 n_tool_calls:int64"
    " tool_seq:struct",
    "scenarios_seen": "observer_agent_id token_id? visibility_scope?"
    " salient_agent_pairs:list<struct> exchange_snapshot:struct recent_affect_index?:float64"
    " salient_other_agent_id? context_hash",
    "identity_edges": "observer_agent_id edge_kind subject_id? object_id? related_agent_id?"
    " token_id? edge_weight:float64 edge_sign?:int64",
    "exchange": "venue_id token_id exchange_event_type side? quantity?:float64 price?:float64"
    " actor_agent_id? counterparty_agent_id? baseline_value?:float64 additional_payload:struct",
    "holdings": "agent_id token_id quantity:float64",
}
BY_TYPE = {
    "string": "x",
    "int64": 1,
    "float64": 2,
    "struct": {},
    "list<struct>": [{"b": 1, "a": 2}],
}
BY_NAME = {
    "tick": 199,
    "visibility_scope": "Group",
    "value_json": "[1]",
    "edge_kind": "self_to_positive_valence",
    "exchange_event_type": "trade",
}
LIKES = {"edge_kind": "agent_to_object", "subject_id": "Ana", "token_id": "tea"}
SET = {"operation": "Set Identity Edge Weight", **LIKES, "new_weight": 0.5}
APPRAISAL = dict.fromkeys(["valence", "arousal", "certainty", "novelty", "goal_congruence"], 1)


def row_of(table, **fields):
    columns = [each for each in get_table(table).columns if not each.nullable]
    return {each.name: BY_NAME.get(each.name, BY_TYPE[each.type]) for each in columns} | fields


def checked(table, **fields):
    return check_rows(get_table(table), [row_of(table, **fields)])


def nested(levels):
    return reduce(lambda inner, _: {"a": inner}, range(levels), 0)


def test_the_catalogue():
    def spelt(column):
        return f"{column.name}{'?' * column.nullable}:{column.type}".removesuffix(":string")

    found = {table.name: " ".join(map(spelt, table.columns)) for table in tables.list_tables()}
    messages = get_table("Messages")

    assert found == {name: f"tick:int64 bucket:int64 {rest}" for name, rest in COLUMNS.items()}
    assert list(found) == list(tables.TableName)
    assert set(messages.row_model.model_fields) - set(messages.required) == {"stance_label", "text"}
    assert (messages.partitioning, messages.version) == (("bucket",), tables.SCHEMA_V)
    with pytest.raises(dataclasses.FrozenInstanceError):
        messages.name = "notes"
    with pytest.raises(GrammarError, match="unknown table 'notes': use messages, decisions"):
        get_table("notes")


@pytest.mark.parametrize("name", COLUMNS)
def test_the_checker_and_the_model_agree(name):
    table, row = get_table(name), row_of(name)
    del row["bucket"]
    model = table.row_model(**row)

    values, texts = check_rows(table, iter([row, model, MappingProxyType(row)]))

    assert model.bucket == 1
    assert "bucket" not in row
    assert values == [model.model_dump()] * 3
    assert texts == [tables.json_dumps_canonical(model)] * 3
    assert table.row_model.model_validate_json(texts[0]) == model
    assert pickle.loads(pickle.dumps(model)) == model
    assert list(table.row_model.model_json_schema()["properties"]) == list(model.model_dump())


FLOATS = st.floats(allow_nan=False, allow_infinity=False)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | FLOATS | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(JSON, FLOATS)
def test_a_rows_json_is_canonical_and_loads_back_equal(value, price):
    (row,), (text,) = checked("exchange", price=price, additional_payload={"z": value, "a": 1})

    assert (row["price"], row["additional_payload"]["z"]) == (price, value)
    assert text == tables.json_dumps_canonical(row)
    assert json.loads(text) == row


@pytest.mark.parametrize(
    "value",
    [
        True,
        1,
        1.0,
        -0.0,
        None,
        "é",
        np.float64(1.5),
        np.int64(2),
        np.str_("a"),
        tables.Visibility.ROOM,
    ],
    ids=repr,
)
def test_a_flat_struct_is_checked_as_a_nested_one_is(value):
    def stored(**more):
        (row,), _ = checked("exchange", additional_payload={"z": value, "a": 1, **more})
        return [(key, each, type(each)) for key, each in row["additional_payload"].items()][:2]

    assert stored() == stored(zz=[])


@pytest.mark.parametrize("price", [1e-4, 9e-5, 1e-7, 1e-10, 1e15, 1e16, 1.5e300, 5e-324, -0.0])
def test_floats_are_spelt_as_python_spells_them(price):
    assert f'"price":{price!r},' in checked("exchange", price=price).json[0]


@pytest.mark.parametrize(
    ("name", "field", "value", "rule"),
    [
        ("holdings", "tick", -1, "must be a whole number from 0"),
        ("holdings", "tick", 2**63, "must be a whole number from 0"),
        ("holdings", "tick", 1.0, "must be a whole number"),
        ("holdings", "tick", True, "must be a whole number"),
        ("holdings", "bucket", 2, "must be tick // 100 = 1, got 2"),
        ("holdings", "bucket", -1, "must be a whole number"),
        ("holdings", "quantity", float("nan"), "must be a finite number"),
        ("holdings", "quantity", float("inf"), "must be a finite number"),
        ("holdings", "quantity", True, "must be a finite number"),
        ("holdings", "quantity", np.True_, "must be a finite number"),
        ("holdings", "quantity", "1", "must be a finite number"),
        ("holdings", "quantity", None, "must be a finite number"),
        ("holdings", "quantity", Decimal("0.1"), "must be a finite number"),
        ("holdings", "quantity", 10**400, "must be a finite number"),
        ("holdings", "quantity", 2**53 + 1, "holds exactly"),
        ("holdings", "agent_id", " ", "not blank"),
        ("holdings", "agent_id", b"a", "must be text"),
        ("holdings", "agent_id", "a\0", "NUL"),
        ("holdings", "agent_id", "a\ud800", "not valid Unicode"),
        ("holdings", "agent_id", "a" * 1001, "the limit is 1,000"),
        ("holdings", "colour", "red", ""),
        ("messages", "text", "\ud800", "not valid Unicode"),
        ("messages", "text", "a" * 1_000_001, "the limit is 1,000,000"),
        ("messages", "audience", {"group": ["ops"]}, "among agents, groups, rooms"),
        ("messages", "audience", {"groups": "ops"}, "['groups'] must be a list"),
        ("messages", "audience", {"rooms": [""]}, "['rooms'][0] must be text"),
        ("messages", "claims", [], "must be a mapping"),
        ("messages", "claims", {"a": [{1: 2}]}, "['a'][0] must have strings as keys"),
        ("messages", "claims", {"a": float("nan")}, "['a'] must be a finite number"),
        ("messages", "claims", {"a": 2**63}, "['a'] must fit in 64 bits"),
        ("messages", "claims", {"a": {1}}, "['a'] must be a JSON value"),
        ("messages", "claims", {"\ud800": 1}, "not valid Unicode"),
        ("messages", "claims", nested(33), "nests more than 32 levels"),
        ("messages", "claims", {"a": ["x" * 10**6] * 10**4}, "past 2,000,000 characters"),
        ("decisions", "action_candidates", [{}, 1], "[1] must be a mapping"),
        ("oracle_calls", "value_json", "yes", "must be JSON text"),
        ("oracle_calls", "value_json", "NaN", "must be JSON text"),
        ("oracle_calls", "cache_hit", 2, "must be 0 or 1"),
        ("oracle_calls", "latency_ms", -1, "0 or more"),
        ("identity_edges", "edge_sign", 2, "must be -1, 0 or 1"),
        ("identity_edges", "token_id", "tea", "was given"),
    ],
    ids=lambda value: value[:20].encode("ascii", "replace") if isinstance(value, str) else "",
)
def test_a_bad_value_is_refused_with_its_position_field_and_rule(name, field, value, rule):
    table, bad, cause = get_table(name), row_of(name, **{field: value}), re.escape(rule)

    with pytest.raises(SchemaError, match=rf"^rows\[11\].*{field}.*{cause}"):
        check_rows(table, [row_of(name), bad], start=10)
    with pytest.raises(SchemaError, match=rf"^{table.row_model.__name__}.*{field}.*{cause}"):
        table.row_model(**bad)


def test_a_word_outside_the_grammar_is_a_grammar_error():
    with pytest.raises(GrammarError, match=r"rows\[0\].side: unknown value 'hold': use buy, sell"):
        checked("exchange", side="hold")


def test_what_is_not_a_list_of_rows_is_refused():
    table, row = get_table("holdings"), row_of("holdings")
    unchecked = HoldingsRow(**row).model_copy(update={"quantity": "many"})

    for rows, message in [
        (row, "rows must be a list of rows"),
        ([AffectState()], r"rows\[0\]: a row must be a mapping or a HoldingsRow"),
        ([{"tick": 1}], r"rows\[0\].agent_id is missing"),
        ([{**row, 3: 4}], r"rows\[0\] has no field 3"),
        ([{**row, "\ud800": 4}], r"rows\[0\]"),
        ([unchecked], r"rows\[0\].quantity must be a finite number"),
    ]:
        with pytest.raises(InputError, match=message):
            check_rows(table, rows)


def test_the_limits_can_be_reached_and_hold_for_the_whole_row():
    assert checked("messages", claims=nested(32), text="a" * 1_000_000).values
    with pytest.raises(SchemaError, match=r"rows\[0\]: claims takes the row to 2,100,\d+ char"):
        checked("messages", claims={"a": "a" * 1_100_000}, text="a" * 1_000_000)


def test_numpy_numbers_and_payloads_become_plain_values():
    gift = ActionCandidate(action_type="Gift", parameters={"n": np.int8(2)}, score=np.float32(0.5))
    plain = {"action_type": "gift", "key": 'gift:{"n":2}', "parameters": {"n": 2}, "score": 0.5}

    (row,), _ = checked(
        "decisions", tick=np.int64(100), chosen_action=gift, action_candidates=[gift]
    )

    assert repr([row["tick"], row["chosen_action"], *row["action_candidates"]]) == repr(
        [100, plain, plain]
    )
    assert '"cache_hit":1,' in checked("oracle_calls", cache_hit=True).json[0]


@pytest.mark.parametrize(
    ("scope", "audience", "expected"),
    [
        ("public", {"groups": ["ops"]}, ()),
        ("group", {"groups": ["ops"], "rooms": ["den", "ops"], "agents": ["bo"]}, ("ops", "den")),
        ("room", {"rooms": [], "agents": ["bo"]}, ("hall",)),
        ("private", {"agents": ["bo"], "groups": None}, ("bo",)),
        ("private", {}, ()),
    ],
)
def test_whom_a_message_is_for(scope, audience, expected):
    (row,), _ = checked("messages", visibility_scope=scope, audience=audience, channel_name="hall")

    assert addressees(row) == expected


def test_a_private_message_to_a_group_is_refused():
    with pytest.raises(SchemaError, match="audience must list only agents"):
        checked("messages", visibility_scope="private", audience={"groups": ["ops"]})


@pytest.mark.parametrize(
    ("model", "fields", "shares"),
    [
        (AppraisalVector, APPRAISAL, APPRAISAL),
        (AffectState, {}, ["valence", "arousal", "stress"]),
        (Interpretation, {"event_type": "gift", "salience": 0}, ["salience"]),
    ],
)
def test_shares_lie_between_0_and_1(model, fields, shares):
    for name in shares:
        assert 0 <= getattr(model(**fields), name) <= 1
        for wrong in (-0.01, 1.01, float("nan")):
            with pytest.raises(SchemaError, match=f"{name} must be a number from 0 to 1"):
                model(**fields | {name: wrong})


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"token_id": None}, "token_id is missing"),
        ({"object_id": "Bo"}, "object_id was given"),
        ({"new_weight": None}, "needs new_weight"),
        ({"delta_weight": 1}, "takes no delta_weight"),
        ({"operation": "decay_identity_edges", "new_weight": None, "decay_lambda": 2}, "0 to 1"),
    ],
)
def test_an_edit_follows_the_graphs_rules_however_it_is_built(change, rule):
    patch = {"edits": [SET, SET | change]}

    with pytest.raises(SchemaError, match=rule):
        GraphEdit(**SET | change)
    with pytest.raises(SchemaError, match=rf"RepresentationPatch.edits\[1\]: .*{rule}"):
        RepresentationPatch.model_validate(patch)
    with pytest.raises(SchemaError, match=rule):
        RepresentationPatch.model_validate_json(json.dumps(patch))


def test_a_decision_head_and_an_envelope():
    head = DecisionHead(action_candidates=[{"action_type": "wait", "score": 1}])

    envelope = EventEnvelopeRow(envelope_kind="Action", payload=head)

    assert (envelope.status, envelope.visibility) == ("pending", "public")
    assert DecisionHead(**envelope.payload) == head
    for wrong in ({"temperature": -1}, {"abstain": "no"}, {"token_value_estimates": {"tea": "2"}}):
        with pytest.raises(SchemaError, match=f"DecisionHead.{next(iter(wrong))}"):
            DecisionHead(**wrong)
    with pytest.raises(GrammarError, match="use pending, executed, rejected"):
        EventEnvelopeRow(envelope_kind="action", status="lost")


def test_the_graph_takes_models_and_either_name_of_the_operation():
    more = GraphEdit(operation="adjust_identity_edge_weight", **LIKES, delta_weight=1)
    halve = {"op": "decay_identity_edges", "decay_lambda": 0.5}
    steps = [
        ([SET], 0.5),
        (RepresentationPatch(edits=[more, more], energy_delta=-1), 2.5),
        (RepresentationPatch(), 2.5),
        (more, 3.5),
        ([more, halve], 2.25),
    ]
    with Memory(":memory:", embedder=None) as memory:
        for patch, weight in steps:
            memory.graph.apply(patch)
            assert [edge.weight for edge in memory.graph.edges()] == [weight]
        with pytest.raises(SchemaError, match="op is decay_identity_edges, but operation is set"):
            memory.graph.apply([SET | halve])
        with pytest.raises(InputError, match="patch must be a list of edits"):
            memory.graph.apply(AffectState())
