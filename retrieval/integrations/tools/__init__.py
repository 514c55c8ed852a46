"""A memory as tools for a model, to find, read, add, correct and delete records."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, overload

from executors.drivers.steps import Steps
from executors.printing import clipped
from executors.stores.commits import tracking_commits
from executors.trace import logger
from planner.checks import check_flag, refusal
from planner.errors import InputError, RecallplanError
from retrieval.integrations.tools.definitions import Tool, offered, tool_named
from retrieval.integrations.tools.results import as_json
from retrieval.memory import AsyncMemory, Memory, operations_of
from retrieval.operations.parts import Awaited, Blocking, CallStyle, MemoryPart, operation

__all__ = ["ToolResult", "Tools", "tool_schemas"]

_ERROR_LENGTH = 2000


def tool_schemas(
    style: Literal["plain", "openai", "anthropic"] = "plain", *, read_only: bool = False
) -> list[dict[str, Any]]:
    """The tools as JSON values. "plain" gives each a `name`, `description` and `parameters`.

    `read_only` leaves out the tools that write.
    """
    styles: dict[str, Callable[[Tool], dict[str, Any]]] = {
        "plain": lambda tool: tool.described("parameters"),
        "openai": lambda tool: {"type": "function", "function": tool.described("parameters")},
        "anthropic": lambda tool: tool.described("input_schema"),
    }
    if style not in styles:
        raise refusal("style", f"one of {', '.join(styles)}", style)
    return [styles[style](tool) for tool in offered(check_flag("read_only", read_only))]


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    """`text` goes back to the model. It also states any error, for APIs with no error flag."""

    text: str
    is_error: bool


class Tools(MemoryPart[CallStyle]):
    """Runs a model's tool calls on one tenant. On an `AsyncMemory`, `call` is awaited.

    With `read_only`, a call of a tool that writes is refused.
    """

    @overload
    def __init__(self: "Tools[Blocking]", memory: Memory, *, read_only: bool = False) -> None: ...

    @overload
    def __init__(
        self: "Tools[Awaited]", memory: AsyncMemory, *, read_only: bool = False
    ) -> None: ...

    def __init__(self, memory: Memory | AsyncMemory, *, read_only: bool = False) -> None:
        if not isinstance(memory, Memory | AsyncMemory):
            raise refusal("memory", "a Memory or an AsyncMemory", memory)
        super().__init__(operations_of(memory))
        self._read_only = check_flag("read_only", read_only)

    @operation
    def call(self, name: str, arguments: Mapping[str, Any] | str | None) -> Steps[ToolResult]:
        """`arguments` is a mapping or its JSON text. Errors are returned for the model to read."""
        try:
            tool = tool_named(name, self._read_only)
            steps = tool.run(self._operations, **tool.arguments.read(arguments))
            text = yield from tracking_commits(steps)
        except RecallplanError as error:
            if not isinstance(error, InputError):  # not the model's mistake, so tell the operator
                logger.warning("the %s tool failed: %s", name, error)
            message = clipped(self._operations.cause_of(error), _ERROR_LENGTH)
            return ToolResult(text=as_json({"error": message}), is_error=True)
        return ToolResult(text=text, is_error=False)
