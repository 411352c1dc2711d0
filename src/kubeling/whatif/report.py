"""The answers, as they are printed in JSON. Times are seconds since the first change; CPU is in millicores."""

import msgspec


class Record(msgspec.Struct, rename="camel"):
    pass


class PodOutcome(Record):
    namespace: str
    name: str
    node: str | None
    phase: str
    ready: bool
    reason: str | None
    """Why it is not ready."""


class Availability(Record):
    before: int
    lowest: int
    seconds_at_lowest: float
    """Zero if it never fell."""
    timeline: list[tuple[float, int]]
    """Each time at which the number of serving pods changed, with the new number."""


class WorkloadOutcome(Record):
    kind: str
    namespace: str
    name: str
    desired: int
    ready: int
    unready_in_dump: bool
    availability: Availability

    @property
    def is_short(self) -> bool:
        return self.ready < self.desired

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Move(Record):
    """A pod that left its node, and the one that took its place."""

    at: float
    namespace: str
    name: str
    workload: str
    cause: str
    from_node: str
    successor: str | None = None
    to_node: str | None = None


class Blocked(Record):
    namespace: str
    name: str
    budgets: list[str]
    reason: str


class Drain(Record):
    node: str
    completed: bool
    seconds: float
    evicted: int
    blocked: list[Blocked]
    """The pods that were still there when it gave up."""
    forced: bool = False
    """Whether those were then deleted, as an upgrade does."""


class Refusal(Record):
    workload: str
    namespace: str
    message: str


class Use(Record):
    allocatable: dict[str, int]
    requested: dict[str, int]


class NodeUse(Use):
    name: str
    pool: str
    zone: str
    state: str
    """ready, cordoned or down."""


class PoolUse(Use):
    """Of its nodes that are up."""

    name: str
    nodes: int


class ExtraNodes(Record):
    count: int
    like: str
    pool: str
    zone: str
    allocatable: dict[str, int]


class Cause(Record):
    stage: str
    """quota, admission, controller, gate, claim, scheduler or node."""
    message: str


class NodeGroup(Record):
    reason: str
    nodes: dict[str, str]
    """By name, with the numbers."""


class Why(Record):
    subject: str
    pod: str | None
    verdict: str
    causes: list[Cause] = []
    nodes: list[NodeGroup] = []
    changes: list[str] = []
    """Each is enough by itself, and has been tried."""


class Answer(Record, kw_only=True):
    warnings: list[str] = []
    assumptions: list[str] = []


class WhyAnswer(Answer):
    explanations: list[Why]


class FitAnswer(Answer):
    workload: str | None
    replicas: int | None
    """How many more of the workload's pods fit."""
    nodes: int | None
    """How few nodes hold everything. Null if no number does."""
    shape: dict[str, int] | None
    limit: Why | None
    """What stops the next replica, or what one node fewer could not hold."""


class Report(Answer):
    ready: bool
    """Whether every workload is ready or finished, but for those that were unready in the dump."""
    seconds: float
    steps: list[tuple[float, str]]
    workloads: list[WorkloadOutcome]
    pods: list[PodOutcome]
    moves: list[Move]
    drains: list[Drain]
    refusals: list[Refusal]
    nodes: list[NodeUse]
    pools: list[PoolUse]
    explanations: list[Why]
    extra_nodes: list[ExtraNodes] = []
    unhelped: int = 0
    """How many pods would still have no node."""
