"""Real MongoDB servers for tests, on loopback, with a stand-in for their search nodes."""

from tests.servers.binaries import BinaryUnavailableError
from tests.servers.deployments import (
    Deployment,
    ReplicaSet,
    replica_set,
    sharded_cluster,
    standalone,
)
from tests.servers.mongot import StandIn, Status
from tests.servers.process import ServerError

__all__ = [
    "BinaryUnavailableError",
    "Deployment",
    "ReplicaSet",
    "ServerError",
    "StandIn",
    "Status",
    "replica_set",
    "sharded_cluster",
    "standalone",
]
