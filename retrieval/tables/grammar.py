"""The closed vocabularies of payloads and rows."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from planner.fields import Visibility as Visibility
from retrieval.grammar.edges import EdgeKind
from retrieval.grammar.edits import PatchOp
from retrieval.grammar.spelling import read_name, to_lower_snake
from retrieval.tables.hashing import json_dumps_canonical
from retrieval.tables.structs import check_struct

RepresentationEdgeKind = EdgeKind


class ActionKind(StrEnum):
    """What an agent can do in a tick."""

    SEND_MESSAGE = "send_message"
    ORDER_POST = "order_post"
    ORDER_CANCEL = "order_cancel"
    TRADE = "trade"
    SWAP = "swap"
    GIFT = "gift"
    VOTE = "vote"
    LINK = "link"
    UNLINK = "unlink"
    CALL_TOOL = "call_tool"
    WAIT = "wait"


class ChannelType(StrEnum):
    """Where a message is said."""

    PUBLIC = "public"
    GROUP = "group"
    ROOM = "room"
    DIRECT = "direct"


class ExchangeKind(StrEnum):
    """How a token changes hands, or is voted on."""

    TRADE = "trade"
    ORDER = "order"
    SWAP = "swap"
    GIFT = "gift"
    VOTE = "vote"


class ExchangeSide(StrEnum):
    BUY = "buy"
    SELL = "sell"


class EnvelopeKind(StrEnum):
    ACTION = "action"
    OBSERVATION = "observation"


class EnvelopeStatus(StrEnum):
    PENDING = "pending"
    EXECUTED = "executed"
    REJECTED = "rejected"


class TableName(StrEnum):
    """The tables of a run."""

    MESSAGES = "messages"
    DECISIONS = "decisions"
    ORACLE_CALLS = "oracle_calls"
    SCENARIOS_SEEN = "scenarios_seen"
    IDENTITY_EDGES = "identity_edges"
    EXCHANGE = "exchange"
    HOLDINGS = "holdings"


def _production(words: type[StrEnum]) -> str:
    terminals = " | ".join(f'"{word}"' for word in words)
    return f"{to_lower_snake(words.__name__)} = {terminals} ;\n"


_VOCABULARIES = (
    ActionKind,
    ChannelType,
    Visibility,
    PatchOp,
    EdgeKind,
    ExchangeKind,
    ExchangeSide,
    EnvelopeKind,
    EnvelopeStatus,
    TableName,
)
EBNF_GRAMMAR = "".join(map(_production, _VOCABULARIES))


def normalize_visibility(value: str) -> Visibility:
    """The visibility for any spelling of it. Raises GrammarError if there is none."""
    return read_name("visibility", value, Visibility)


def action_kind_from_value(value: str) -> ActionKind:
    """The action kind for any spelling of it. Raises GrammarError if there is none."""
    return read_name("action kind", value, ActionKind)


def exchange_kind_from_value(value: str) -> ExchangeKind:
    """The exchange kind for any spelling of it. Raises GrammarError if there is none."""
    return read_name("exchange kind", value, ExchangeKind)


def edge_kind_from_value(value: str) -> EdgeKind:
    """The edge kind for any spelling of it. Raises GrammarError if there is none."""
    return read_name("edge kind", value, EdgeKind)


def canonical_action_key(
    action_type: str, parameters: Mapping[str, Any] | None = None, /, **named: Any
) -> str:
    """One text for an action, whatever its spelling and the order of its parameters.

    It is `wait` if there are no parameters, and otherwise like `gift:{"token_id":"tea"}`.
    """
    kind = action_kind_from_value(action_type)
    given = check_struct("parameters", {} if parameters is None else parameters)
    given |= check_struct("parameters", named)
    return f"{kind}:{json_dumps_canonical(given)}" if given else kind.value
