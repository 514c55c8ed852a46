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
