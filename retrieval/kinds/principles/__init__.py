"""What an agent must keep in mind: `memory.principles`."""

from retrieval.kinds.principles.facts import Band, Principle
from retrieval.kinds.principles.part import Principles
from retrieval.kinds.principles.recall import Introspection
from retrieval.kinds.principles.settings import PrincipleSettings

__all__ = ["Band", "Introspection", "Principle", "PrincipleSettings", "Principles"]
