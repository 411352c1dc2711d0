"""Gang scheduling: the pods of a group are bound all together, or not at all.

    kubeling up --scheduler-plugin examples/gang.py

Label each pod `example.com/gang: NAME` and `example.com/gang-size: "N"`.
"""

from kubeling import Map, Struct, selector
from kubeling.api.core_v1 import Pod
from kubeling.scheduler.framework import Changed, Plugin, Wake

GANG, SIZE = "example.com/gang", "example.com/gang-size"


def gang_of(pod):
    return pod.metadata.namespace, pod.metadata.labels.get(GANG)


class Gang(Plugin):
    class Args(Struct):
        timeout_seconds: int = 60

    def concerns(self, pod):
        return GANG in pod.metadata.labels

    def wakes(self):
        """A gang that gave up tries again when one of its members finds a node."""
        return [Wake(Pod, Changed.ADDED, lambda pod, _, placed: gang_of(placed) == gang_of(pod))]

    def permit(self, attempt, node):
        namespace, name = gang_of(attempt.pod)
        members = self.informers[Pod].select(namespace, selector(Map({GANG: name})))
        if sum(pod.metadata.uid in self.cache.placed for pod in members) < int(attempt.pod.metadata.labels[SIZE]):
            return self.args.timeout_seconds
        for waiting in self._waiting_with(attempt.pod):
            waiting.allow(self)
        return None

    def unreserve(self, attempt, node):
        """When one member gives up its node, so do the rest."""
        for waiting in self._waiting_with(attempt.pod):
            waiting.reject("its gang is not complete")

    def _waiting_with(self, pod):
        return [waiting for waiting in self.handle.waiting.values() if gang_of(waiting.pod) == gang_of(pod)]
