"""A model for the rows of each table. The catalogue's columns are derived from these."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from planner.fields import MAX_AUDIENCE
from retrieval.grammar.edges import EdgeKind, Pattern
from retrieval.grammar.errors import SchemaError
from retrieval.tables.fields import (
    AmountField,
    AudienceField,
    CountField,
    FlagField,
    JsonTextField,
    NameField,
    NumberField,
    SignField,
    StructField,
    StructsField,
    TextField,
    one_of,
)
from retrieval.tables.grammar import (
    EnvelopeKind,
    EnvelopeStatus,
    ExchangeKind,
    ExchangeSide,
    Visibility,
)
from retrieval.tables.model import CheckedModel

TICKS_PER_BUCKET = 100

_UNSET = -1  # no caller can give it, since a bucket is 0 or more


class TableRow(CheckedModel):
    """A row of any table. `bucket` is `tick // 100`, and is filled in if it is left out."""

    tick: CountField
    bucket: CountField = Field(default_factory=lambda: _UNSET)

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        bucket = fields["tick"] // TICKS_PER_BUCKET
        if (given := fields["bucket"]) != _UNSET and given != bucket:
            raise SchemaError(f"bucket must be tick // {TICKS_PER_BUCKET} = {bucket}, got {given}")
        fields["bucket"] = bucket


class MessageRow(TableRow):
    """Something that an agent said. `audience` may list `groups`, `rooms` and `agents`."""

    sender_agent_id: NameField
    channel_name: NameField
    visibility_scope: Annotated[Visibility, one_of(Visibility)]
    audience: AudienceField = Field(default_factory=dict)
    speech_act: NameField
    topic_label: NameField
    stance_label: NameField | None = None
    claims: StructField = Field(default_factory=dict)
    style: StructField = Field(default_factory=dict)
    text: TextField | None = None

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        super()._complete(fields)
        if fields["visibility_scope"] == Visibility.PRIVATE and _gatherings(fields["audience"]):
            raise SchemaError("audience must list only agents when visibility_scope is private")
        if len(addressees(fields)) > MAX_AUDIENCE:
            raise SchemaError(f"audience may list at most {MAX_AUDIENCE:,} groups and rooms")


def addressees(message: Mapping[str, Any]) -> tuple[str, ...]:
    """Who may see a checked message: agents if it is private, and otherwise groups and rooms.

    A group or room message that lists none is addressed to its channel. A public one has no list.
    """
    if message["visibility_scope"] == Visibility.PUBLIC:
        return ()
    if message["visibility_scope"] == Visibility.PRIVATE:
        return tuple(dict.fromkeys(message["audience"].get("agents", ())))
    return _gatherings(message["audience"]) or (message["channel_name"],)


def _gatherings(audience: Mapping[str, list[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*audience.get("groups", ()), *audience.get("rooms", ()))))


class DecisionRow(TableRow):
    """What an agent chose, and what it chose from."""

    agent_id: NameField
    chosen_action: StructField
    action_candidates: StructsField = Field(default_factory=list)
    token_value_estimates: StructField = Field(default_factory=dict)


class OracleCallRow(TableRow):
    """A call of a model. Its engine, signature and three hashes identify what was asked."""

    agent_id: NameField
    engine: NameField
    signature_id: NameField
    persona_id: NameField
    persona_hash: NameField
    representation_hash: NameField
    context_hash: NameField
    value_json: JsonTextField
    latency_ms: AmountField
    cache_hit: FlagField
    n_tool_calls: CountField
    tool_seq: StructField = Field(default_factory=dict)


class ScenarioRow(TableRow):
    """A situation that an agent saw."""

    observer_agent_id: NameField
    token_id: NameField | None = None
    visibility_scope: Annotated[Visibility, one_of(Visibility)] | None = None
    salient_agent_pairs: StructsField = Field(default_factory=list)
    exchange_snapshot: StructField = Field(default_factory=dict)
    recent_affect_index: NumberField | None = None
    salient_other_agent_id: NameField | None = None
    context_hash: NameField


class IdentityEdgeRow(TableRow):
    """An edge of an agent's graph at a tick. It has exactly the slots of its kind."""

    observer_agent_id: NameField
    edge_kind: Annotated[EdgeKind, one_of(EdgeKind)]
    subject_id: NameField | None = None
    object_id: NameField | None = None
    related_agent_id: NameField | None = None
    token_id: NameField | None = None
    edge_weight: NumberField
    edge_sign: SignField | None = None

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        super()._complete(fields)
        Pattern.read(fields).key()


class ExchangeRow(TableRow):
    """A trade, order, swap, gift or vote at a venue."""

    venue_id: NameField
    token_id: NameField
    exchange_event_type: Annotated[ExchangeKind, one_of(ExchangeKind)]
    side: Annotated[ExchangeSide, one_of(ExchangeSide)] | None = None
    quantity: NumberField | None = None
    price: NumberField | None = None
    actor_agent_id: NameField | None = None
    counterparty_agent_id: NameField | None = None
    baseline_value: NumberField | None = None
    additional_payload: StructField = Field(default_factory=dict)


class HoldingsRow(TableRow):
    """How much of a token an agent has at a tick."""

    agent_id: NameField
    token_id: NameField
    quantity: NumberField


class EventEnvelopeRow(CheckedModel):
    """A payload on its way to or from an agent. No table stores it."""

    envelope_kind: Annotated[EnvelopeKind, one_of(EnvelopeKind)]
    status: Annotated[EnvelopeStatus, one_of(EnvelopeStatus)] = EnvelopeStatus.PENDING
    visibility: Annotated[Visibility, one_of(Visibility)] = Visibility.PUBLIC
    payload: StructField = Field(default_factory=dict)
