"""The command that serves a memory to an MCP client."""


def mcp() -> None:
    raise NotImplementedError
