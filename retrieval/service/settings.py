"""The service's settings. Each is a flag, an environment variable and a name in a YAML file.

This module imports no extra, since the command line builds its help from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from executors.forking import delaying_forks
from planner.request import DEFAULT_TENANT
from retrieval.embedding.models import DEFAULT_MODEL

if TYPE_CHECKING:
    from retrieval.kinds.options import OptionSettings

PREFIX = "RECALLPLAN_"
DEFAULT_STORE = "recallplan.db"

_UNPREFIXED = ("enable_oak", "oak_", "opa_", "kafka_")


def _setting(default: Any, help: str, *, secret: bool = False, **limits: Any) -> Any:
    """`limits` are pydantic's, which reads them from the field's metadata."""
    metadata = {"help": help, "secret": secret, **limits}
    return field(default=default, repr=not secret, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    store: str = _setting(DEFAULT_STORE, "A SQLite file, or a mongodb:// address.", secret=True)
    create: bool = _setting(False, "Create the store and a first key, if there are none.")
    tenant: str = _setting(DEFAULT_TENANT, "The tenant of that first key.")
    embedder: str = _setting(DEFAULT_MODEL, "A hub model, a model's folder, or none.")
    tz: str = _setting("UTC", "The zone of times that have none, and of days.")

    host: str = _setting("127.0.0.1", "The address to listen on.")
    port: int = _setting(8420, "0 takes any free port.", ge=0, le=65535)
    allowed_hosts: tuple[str, ...] = _setting((), "Host names that clients use, with commas.")
    allowed_origins: tuple[str, ...] = _setting((), "Origins besides the page's own, with commas.")
    max_body_bytes: int = _setting(4 * 2**20, "The largest body of a request.", ge=1)
    rate_limit: int = _setting(1000, "Requests a second, for each key.", ge=1)
    max_in_flight: int = _setting(256, "Requests under way at once, for each key.", ge=1)

    metrics_token: str | None = _setting(None, "The bearer token for /metrics.", secret=True)
    metrics_port: int | None = _setting(None, "Serve /metrics on this port only.", ge=0, le=65535)

    opa_bundle_path: str | None = _setting(None, "Your policy: a folder, .tar.gz or .rego file.")
    opa_url: str | None = _setting(None, "Your OPA server.", secret=True, pattern=r"^https?://\S+$")
    opa_token: str | None = _setting(None, "Its bearer token.", secret=True, pattern=r"^[!-~]+$")

    enable_oak: bool = _setting(False, "Serve the /oak routes.")
    oak_base_utility: float | None = _setting(None, "An untried option's least utility.")
    oak_utility_factor: float | None = _setting(None, "Its utility for each byte of payload.")
    oak_expire: bool = _setting(False, "Leave an option out of plans after its lifetime, tau.")
    oak_tau_min: float | None = _setting(None, "The shortest lifetime, in seconds.")
    oak_tau_max: float | None = _setting(None, "The longest lifetime, in seconds.")
    oak_reward_threshold: float | None = _setting(None, "The return above which a run succeeded.")
    oak_novelty_threshold: float | None = _setting(None, "The novelty that makes a new option.")
    oak_gamma: float | None = _setting(None, "The discount of each later reward.")
    oak_alpha: float | None = _setting(None, "How far an outcome moves the estimates.")
    oak_kappa: float | None = _setting(None, "The weight of ending near the target.")
    oak_plan_max_options: int | None = _setting(None, "A plan's default max_options.", ge=1)
    oak_similarity_threshold: float | None = _setting(
        None, "A plan's default similarity_thresh.", ge=0, le=1
    )

    kafka_brokers: tuple[str, ...] = _setting((), "Publish options' events: HOST:PORT,...")
    kafka_options: Mapping[str, str] | None = _setting(
        None, "More of librdkafka's settings, as a JSON object.", secret=True
    )

    def option_settings(self) -> "OptionSettings":
        with delaying_forks():
            from retrieval.kinds.options import OptionSettings

        given = {x.name: getattr(self, f"oak_{x.name}", None) for x in fields(OptionSettings)}
        chosen: dict[str, Any] = {name: each for name, each in given.items() if each is not None}
        return OptionSettings(**chosen)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable_of(name: str) -> str:
    return PREFIX * (not name.startswith(_UNPREFIXED)) + name.upper()
