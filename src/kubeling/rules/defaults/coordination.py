"""Defaults of the coordination.k8s.io group."""

from kubeling.api import coordination_v1 as coordination
from kubeling.rules.defaults.engine import gated

gated(coordination.LeaseSpec, "strategy", "preferred_holder")
