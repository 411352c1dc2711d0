"""A pod gets the overhead, node selector and tolerations of its RuntimeClass, and no other overhead."""

from functools import lru_cache

from kubeling.api import node_v1
from kubeling.api.core_v1 import Pod, PodSpec, Toleration
from kubeling.api.field_errors import quoted
from kubeling.api.model import Map, replace
from kubeling.api.quantity import amount
from kubeling.apiserver.admission.chain import Plugin, refusal
from kubeling.apiserver.kind import Write

_OTHER_OVERHEAD = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead"


class RuntimeClass(Plugin):
    handles = (("CREATE", "pods"),)

    def mutate(self, write: Write[Pod]) -> None:
        if write.new.spec.runtime_class_name is not None:
            if isinstance(spec := _running_in(write.new.spec, self._class_of(write)), str):
                raise refusal(write, spec)
            write.new = replace(write.new, spec=spec)

    def validate(self, write: Write[Pod]) -> None:
        spec = write.new.spec
        if spec.runtime_class_name is not None and (overhead := self._class_of(write).overhead):
            if _differ(spec.overhead, overhead.pod_fixed):
                raise refusal(write, _OTHER_OVERHEAD)
        elif spec.overhead:
            raise refusal(write, "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")

    def _class_of(self, write: Write[Pod]) -> node_v1.RuntimeClass:
        name = write.new.spec.runtime_class_name or ""
        if (found := self.api.stored(node_v1.RuntimeClass).get(name)) is None:
            raise refusal(write, f"pod rejected: RuntimeClass {quoted(name)} not found")
        return found


def _differ(one: Map[str], other: Map[str]) -> bool:
    return one.keys() != other.keys() or any(amount(one[name]) != amount(other[name]) for name in one)


@lru_cache(512)
def _running_in(spec: PodSpec, runtime: node_v1.RuntimeClass) -> PodSpec | str:
    """Or why it cannot."""
    if runtime.overhead:
        if spec.overhead and _differ(spec.overhead, runtime.overhead.pod_fixed):
            return _OTHER_OVERHEAD
        spec = replace(spec, overhead=runtime.overhead.pod_fixed)
    if (scheduling := runtime.scheduling) is None:
        return spec
    for key, value in scheduling.node_selector.items():
        if (own := spec.node_selector.get(key, value)) != value:
            return (
                f"conflict: runtimeClass.scheduling.nodeSelector[{key}] = {value}; pod.spec.nodeSelector[{key}] = {own}"
            )
    both = dict.fromkeys(spec.tolerations + scheduling.tolerations)
    needed = tuple(each for each in both if not any(other != each and _includes(other, each) for other in both))
    return replace(spec, node_selector=spec.node_selector | scheduling.node_selector, tolerations=needed)


def _includes(wide: Toleration, narrow: Toleration) -> bool:
    limit, asked = wide.toleration_seconds, narrow.toleration_seconds
    if wide.effect not in ("", narrow.effect) or (limit is not None and (asked is None or asked > limit)):
        return False
    if wide.operator == "Exists":
        return wide.key in ("", narrow.key)
    return narrow.operator == "Equal" and (wide.key, wide.value) == (narrow.key, narrow.value)
