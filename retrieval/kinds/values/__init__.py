"""Values: lessons that an agent may keep because its experience supports them."""

from retrieval.kinds.values.part import Values
from retrieval.kinds.values.results import Cluster, Experience, Validation, Value
from retrieval.kinds.values.settings import ValueSettings

__all__ = ["Cluster", "Experience", "Validation", "Value", "ValueSettings", "Values"]
