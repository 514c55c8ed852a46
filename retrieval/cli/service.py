"""The command that serves a store over HTTP. It has a flag for each of the service's settings."""

import logging
import os
from dataclasses import Field, fields
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from retrieval.cli.options import ConfigOption, embedder_from
from retrieval.cli.stores import check_exists
from retrieval.extras import require
from retrieval.memory import AsyncMemory
from retrieval.service.settings import ServiceSettings, flag_of, variable_of

_PACKAGES = ("fastapi", "uvicorn", "httpx", "prometheus_client", "mcp")


def serve(
    config: ConfigOption = None,
    **flags: object,
) -> None:
    """Serve every tenant over HTTP and MCP, with a page to inspect the memory.

    Example: recallplan serve --store agent.db --create
    """
    for package in _PACKAGES:
        require(package, "service")
    from retrieval.service.configuring import read_settings
    from retrieval.service.server import run_until_signalled

    settings = read_settings(flags, os.environ, config)
    if not settings.create:
        check_exists(settings.store)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    memory = AsyncMemory(
        settings.store,
        embedder=embedder_from(settings.embedder),
        tz=settings.tz,
        kind_settings=[settings.option_settings()],
    )
    run_until_signalled(memory, settings)


def _flag(setting: Field[Any]) -> Parameter:
    """Its value stays text, and None if it is not given, so that one place checks every source."""
    flag, is_switch = flag_of(setting.name), setting.type is bool
    default = f" Default: {setting.default}." if setting.default else ""
    option = typer.Option(
        f"{flag}/--no-{flag[2:]}" if is_switch else flag,
        metavar=None if is_switch else "VALUE",
        help=f"{setting.metadata['help']}{default} [{variable_of(setting.name)}]",
    )
    annotation: Any = Annotated[bool | None if is_switch else str | None, option]
    return Parameter(setting.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


vars(serve)["__signature__"] = signature(serve).replace(
    parameters=[signature(serve).parameters["config"], *map(_flag, fields(ServiceSettings))]
)
