"""Valid rows for the tests of `memory.tables`."""

ASKED = {
    "engine": "toy",
    "signature_id": "decide",
    "persona_hash": "p",
    "representation_hash": "r",
    "context_hash": "c",
}


def holding(tick, agent="ana", **more):
    return {"tick": tick, "agent_id": agent, "token_id": "wheat", "quantity": 1.5, **more}


def message(text, scope="public", **more):
    said = {"speech_act": "inform", "topic_label": "harvest", "text": text}
    sender = {"sender_agent_id": "ana", "channel_name": "market", "visibility_scope": scope}
    return {"tick": 1, **sender, **said, **more}


def decision(action, **more):
    return {"tick": 1, "agent_id": "ana", "chosen_action": {"action": action}, **more}


def scenario(scope):
    return {"tick": 1, "observer_agent_id": "ana", "visibility_scope": scope, "context_hash": "c"}


def oracle_call(value_json, **more):
    cost = {"latency_ms": 5, "cache_hit": 0, "n_tool_calls": 0}
    caller = {"tick": 1, "agent_id": "ana", "persona_id": "trader"}
    return {**caller, **ASKED, **cost, "value_json": value_json, **more}


def pages(memory, table, limit, **options):
    """All the rows, read `limit` at a time."""
    rows = list(page := memory.tables.read(table, limit=limit, **options))
    while page.next_cursor:
        assert len(page) == limit
        rows += (page := memory.tables.read(table, limit=limit, cursor=page.next_cursor, **options))
        assert page
    return rows


ODD = 'it\'s "é" \\ $x\n\0😀\u2028'


def fill(memory):
    """Rows of all seven tables in three runs, with repeats and awkward values."""
    claims = [
        {},
        {"price": 3, "gone": None, "rain": {"days": [3, None]}},
        {"price": 2.5, "rain": {}, "sure": True},
        {"price": 2**63 - 1, "rain": "none", "sure": 1},
    ]
    said = [
        *(message(f"wheat {n}", tick=90 * n, claims=each) for n, each in enumerate(claims)),
        message(
            ODD, "private", audience={"agents": ["bo"]}, style={ODD: ODD, "": 0, "A": 1, "a": 2}
        ),
        message(None, "group", audience={"groups": ["ops"], "rooms": []}, stance_label="für"),
        message(""),
        message(""),
    ]
    edge = {"tick": 5, "observer_agent_id": "ana", "edge_kind": "self_to_positive_valence"}
    trade = {"tick": 2**63 - 1, "venue_id": "hall", "token_id": "🌾", "exchange_event_type": "gift"}
    pairs = [{"key": "ana", "value": "bo"}, {}]
    tables = {
        "messages": said,
        "decisions": [
            decision("sell", action_candidates=[{"action": "hold", "score": 0.5}, {}]),
            decision(["a", 1], token_value_estimates={f"t{n}": n / 2 for n in range(70)}),
        ],
        "oracle_calls": [oracle_call('{"b": 1,  "a": 2}'), oracle_call("null", cache_hit=1)],
        "scenarios_seen": [scenario(None), scenario("room") | {"salient_agent_pairs": pairs}],
        "identity_edges": [edge | {"edge_weight": -0.0}, edge | {"edge_weight": 1, "edge_sign": 1}],
        "exchange": [trade, trade | {"side": "buy", "price": 1e-300, "quantity": 1e300}],
        "holdings": [holding(250, "bo"), holding(3), holding(3, "cy"), holding(3)],
    }
    for table, rows in tables.items():
        memory.tables.append(table, rows, run="r1")
    memory.tables.append("holdings", [holding(3), holding(100)], run="../ré/2")
    memory.as_viewer("cy").tables.append("decisions", [decision("hoard")], run="secret")


def contents(memory):
    """Each run's rows as `repr`, since to `==` the values 1, 1.0 and True are one."""
    return {
        (run, table): repr(memory.tables.read(table, run=run))
        for run, tables in memory.tables.runs().items()
        for table in tables
    }


def as_each_sees(memory):
    """The rows, and the texts and owners of their records, for the owner and four viewers."""
    viewers = [memory.as_viewer(name) for name in ("ana", "bo", "cy")]
    return [
        (contents(each), sorted((record.text, record.owner) for record in each.records()))
        for each in (memory, *viewers, memory.as_viewer("di", groups=["ops"]))
    ]
