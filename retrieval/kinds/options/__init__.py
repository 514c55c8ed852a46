"""Skills worth reusing, and plans that chain them. docs/options.md describes them."""

from retrieval.kinds.options.observing import Trajectory
from retrieval.kinds.options.part import Options
from retrieval.kinds.options.planning import Chain
from retrieval.kinds.options.rules import Outcomes
from retrieval.kinds.options.settings import OptionSettings
from retrieval.kinds.options.stored import Option

__all__ = ["Chain", "Option", "OptionSettings", "Options", "Outcomes", "Trajectory"]
