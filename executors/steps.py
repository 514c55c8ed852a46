"""The earlier home of `executors.drivers.steps`, kept so that its imports still work."""

from executors.drivers.steps import *  # noqa: F403
