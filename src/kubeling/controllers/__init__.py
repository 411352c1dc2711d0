"""The built-in control loops, one a file, written on the same runtime as a user's."""

from kubeling.controllers import deployment, replica_set, service_account
from kubeling.controllers.garbage_collector import GarbageCollector
from kubeling.runtime.part import Part

CONTROLLERS: tuple[Part, ...] = (
    service_account.service_account,
    deployment.deployment,
    replica_set.replica_set,
    replica_set.replication_controller,
    GarbageCollector(),
)
"""Those that share a name are switched off together."""
