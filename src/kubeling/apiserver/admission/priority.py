"""A pod gets the priority and preemption policy of its class, and only one class is the default."""

from functools import lru_cache
from operator import attrgetter
from typing import Any

from kubeling.api.core_v1 import Pod, PodSpec
from kubeling.api.model import replace
from kubeling.api.scheduling_v1 import PriorityClass
from kubeling.apiserver.admission.chain import Plugin, refusal
from kubeling.apiserver.derived import derived
from kubeling.apiserver.kind import Write

_NO_CLASS = PriorityClass(preemption_policy="PreemptLowerPriority")
_CLASSES = "priorityclasses.scheduling.k8s.io"


def _default(classes: list[PriorityClass]) -> PriorityClass:
    return min((each for each in classes if each.global_default), key=attrgetter("value"), default=_NO_CLASS)


@lru_cache(2048)
def _ranked(spec: PodSpec, of: PriorityClass) -> PodSpec | str:
    """Or why it cannot be."""
    policy = of.preemption_policy or spec.preemption_policy
    for what, given, computed in (
        ("integer value of priority", spec.priority, of.value),
        ("string value of PreemptionPolicy", spec.preemption_policy, policy),
    ):
        if given not in (None, computed):
            return (
                f"the {what} ({given}) must not be provided in pod spec; "
                f"priority admission controller computed {computed} from the given PriorityClass name"
            )
    return replace(spec, priority_class_name=of.metadata.name, priority=of.value, preemption_policy=policy)


class Priority(Plugin):
    handles = (("CREATE", "pods"), ("UPDATE", "pods"), ("CREATE", _CLASSES), ("UPDATE", _CLASSES))

    def prepare(self) -> None:
        self._classes = self.api.stored(PriorityClass)
        self._default = derived(self._classes, _default)

    def mutate(self, write: Write[Any]) -> None:
        if not isinstance(pod := write.new, Pod):
            return
        if write.old:
            write.new = _keeping_priority(pod, write.old.spec)
            return
        name = pod.spec.priority_class_name
        if (found := self._classes.get(name) if name else self._default()) is None:
            raise refusal(write, f"no PriorityClass with name {name} was found")
        if isinstance(spec := _ranked(pod.spec, found), str):
            raise refusal(write, spec)
        write.new = replace(pod, spec=spec)

    def validate(self, write: Write[Any]) -> None:
        if isinstance(write.new, PriorityClass) and write.new.global_default:
            name = self._default().metadata.name
            if name and not (write.old and name == write.new.metadata.name):
                raise refusal(write, f"PriorityClass {name} is already marked as default. Only one default can exist")


def _keeping_priority(pod: Pod, old: PodSpec) -> Pod:
    left_out = [field for field in ("priority", "preemption_policy") if getattr(pod.spec, field) is None]
    kept = {field: getattr(old, field) for field in left_out}
    return replace(pod, spec=replace(pod.spec, **kept)) if kept else pod
