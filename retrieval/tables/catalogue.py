"""Describes each table, from the model of its rows."""

from dataclasses import dataclass

from pydantic.fields import FieldInfo

from retrieval.grammar.spelling import read_name
from retrieval.tables import rows
from retrieval.tables.fields import ColumnType, rule_of
from retrieval.tables.grammar import TableName
from retrieval.tables.versions import SCHEMA_V, SchemaVersion


@dataclass(frozen=True)
class ColumnDescriptor:
    """A column. A struct lists its `fields` if they are fixed, and otherwise holds any JSON."""

    name: str
    type: ColumnType
    nullable: bool
    fields: tuple["ColumnDescriptor", ...] = ()


@dataclass(frozen=True)
class TableDescriptor:
    """A table: its columns in order, the model of its rows, and how its files are laid out."""

    name: TableName
    row_model: type[rows.TableRow]
    columns: tuple[ColumnDescriptor, ...]
    partitioning: tuple[str, ...] = ("bucket",)
    version: SchemaVersion = SCHEMA_V

    @property
    def required(self) -> tuple[str, ...]:
        """The names of the columns that are never null."""
        return tuple(column.name for column in self.columns if not column.nullable)


def _column(name: str, field: FieldInfo) -> ColumnDescriptor:
    rule = rule_of(field)
    fields = tuple(ColumnDescriptor(key, ColumnType.STRING_LIST, True) for key in rule.keys)
    return ColumnDescriptor(name, rule.type, field.default is None, fields)


_MODELS: dict[TableName, type[rows.TableRow]] = {
    TableName.MESSAGES: rows.MessageRow,
    TableName.DECISIONS: rows.DecisionRow,
    TableName.ORACLE_CALLS: rows.OracleCallRow,
    TableName.SCENARIOS_SEEN: rows.ScenarioRow,
    TableName.IDENTITY_EDGES: rows.IdentityEdgeRow,
    TableName.EXCHANGE: rows.ExchangeRow,
    TableName.HOLDINGS: rows.HoldingsRow,
}
_TABLES = {
    name: TableDescriptor(name, model, tuple(_column(*f) for f in model.model_fields.items()))
    for name, model in _MODELS.items()
}


def get_table(name: str) -> TableDescriptor:
    """The table for any spelling of its name. Raises GrammarError if there is none."""
    return _TABLES[read_name("table", name, TableName)]


def list_tables() -> list[TableDescriptor]:
    """Every table, in the order of `TableName`."""
    return list(_TABLES.values())
