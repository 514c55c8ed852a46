"""The annotations that repeat the record's fields for type checkers agree with the declaration."""

import pytest

from executors.records import Candidate, Details, RecordFields
from executors.stores.rows import Row
from planner.fields import RECORD_FIELDS

STORAGE = {
    "position",
    "revision",
    "analyser",
    "terms",
    "traits",
    "title_key",
    "passages",
    "vectors",
}


@pytest.mark.parametrize(
    ("typed", "differences"),
    [
        (RecordFields, set()),
        (Details, {"id", "text", "owner", "vector"}),
        (Candidate, {"score", "tenant", "vector", "complete"}),
        (Row, STORAGE | {"corrections"}),
    ],
    ids=["RecordFields", "Details", "Candidate", "Row"],
)
def test_each_typed_form_annotates_the_declared_fields(typed, differences):
    expected = {field.name for field in RECORD_FIELDS} ^ differences
    annotated = typed.__annotations__.keys()
    place = f"{typed.__name__} in {typed.__module__.replace('.', '/')}.py"

    assert not expected - annotated, f"annotate {sorted(expected - annotated)} on {place}"
    assert not annotated - expected, f"{place} has fields that planner/fields.py does not declare"
