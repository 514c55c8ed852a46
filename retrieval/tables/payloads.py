"""What agents say, perceive, feel and decide. A payload can stand wherever a row has a struct."""

from typing import Annotated, Any

from pydantic import Field, StrictBool

from retrieval.grammar.edges import EdgeKind
from retrieval.grammar.edits import PatchOp, read_edit
from retrieval.tables.fields import (
    AmountField,
    AudienceField,
    NameField,
    NamesField,
    NumberField,
    ShareField,
    StructField,
    TextField,
    one_of,
)
from retrieval.tables.grammar import ActionKind, Visibility, canonical_action_key
from retrieval.tables.model import CheckedModel


class Utterance(CheckedModel):
    """Something said. `audience` may list `groups`, `rooms` and `agents`."""

    act: NameField
    topic: NameField
    stance: NameField | None = None
    claims: StructField = Field(default_factory=dict)
    style: StructField = Field(default_factory=dict)
    audience: AudienceField = Field(default_factory=dict)


class Interpretation(CheckedModel):
    """What an agent made of an event, and how much it stood out."""

    event_type: NameField
    targets: NamesField = Field(default_factory=list)
    inferred: StructField = Field(default_factory=dict)
    salience: ShareField


class AppraisalVector(CheckedModel):
    """How an event struck an agent, on five scales from 0 to 1."""

    valence: ShareField
    arousal: ShareField
    certainty: ShareField
    novelty: ShareField
    goal_congruence: ShareField


class GraphEdit(CheckedModel):
    """One change to `memory.graph`: the slots of its edge kind, and its operation's amount."""

    operation: Annotated[PatchOp, one_of(PatchOp)]
    edge_kind: Annotated[EdgeKind, one_of(EdgeKind)] | None = None
    subject_id: NameField | None = None
    related_agent_id: NameField | None = None
    object_id: NameField | None = None
    token_id: NameField | None = None
    new_weight: NumberField | None = None
    delta_weight: NumberField | None = None
    decay_lambda: NumberField | None = None

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        read_edit(fields)


class RepresentationPatch(CheckedModel):
    """Edits that `memory.graph.apply` makes together. The graph does not use `energy_delta`."""

    edits: list[GraphEdit] = Field(default_factory=list)
    energy_delta: NumberField | None = None


class ActionCandidate(CheckedModel):
    """An action that an agent weighs. `key` is by default its `canonical_action_key`."""

    action_type: Annotated[ActionKind, one_of(ActionKind)]
    parameters: StructField = Field(default_factory=dict)
    score: NumberField
    key: TextField = ""

    @classmethod
    def _complete(cls, fields: dict[str, Any]) -> None:
        if not fields["key"]:
            fields["key"] = canonical_action_key(fields["action_type"], fields["parameters"])


class DecisionHead(CheckedModel):
    """What an agent chooses from: its estimate of each token's value, and the actions."""

    token_value_estimates: dict[NameField, NumberField] = Field(default_factory=dict)
    action_candidates: list[ActionCandidate] = Field(default_factory=list)
    abstain: StrictBool = False
    temperature: AmountField = 1.0


class ScenarioContext(CheckedModel):
    """The situation that an agent is shown."""

    visibility: Annotated[Visibility, one_of(Visibility)] = Visibility.PUBLIC
    token_id: NameField | None = None
    labels: NamesField = Field(default_factory=list)
    channel_name: NameField | None = None
    snapshots: StructField = Field(default_factory=dict)


class Persona(CheckedModel):
    """The character that an agent plays."""

    persona_id: NameField
    label: NameField
    traits: StructField = Field(default_factory=dict)


class AffectState(CheckedModel):
    """An agent's mood, on three scales from 0 to 1. By default it is neutral and unstressed."""

    valence: ShareField = 0.5
    arousal: ShareField = 0.5
    stress: ShareField = 0.0
