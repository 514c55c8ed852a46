"""Values: lessons that an agent may keep because its experience supports them."""

from retrieval.kinds.values.part import Values
from retrieval.kinds.values.settings import ValueSettings
from retrieval.kinds.values.stored import Cluster, Experience, Value
from retrieval.kinds.values.validation import Validation

__all__ = ["Cluster", "Experience", "Validation", "Value", "ValueSettings", "Values"]
