"""Defaults of the scheduling.k8s.io group."""

from kubeling.api import scheduling_v1 as scheduling
from kubeling.rules.defaults.engine import defaults

defaults(scheduling.PriorityClass, preemption_policy="PreemptLowerPriority")
