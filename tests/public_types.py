"""What a type checker makes of the public API. mypy reads this file; nothing runs it."""

from typing import Any, assert_type

from kubeling import AsyncCluster, Cluster, Context
from kubeling.api.core_v1 import Pod


async def a_class_fixes_the_type(cluster: Cluster, twin: AsyncCluster, ctx: Context) -> None:
    assert_type(cluster.list(Pod), list[Pod])
    assert_type(cluster.get(Pod, "web"), Pod | None)
    assert_type(await twin.wait_for(Pod, "web", lambda pod: pod.status.phase == "Running"), Pod)
    assert_type(ctx.get(Pod, "web"), Pod | None)


async def a_name_leaves_it_open(cluster: Cluster, twin: AsyncCluster, ctx: Context) -> None:
    assert_type(cluster.list("pods"), list[Any])
    assert_type(await twin.get("pods", "web"), Any | None)
    assert_type(ctx.owned("pods"), list[Any])
    assert_type(cluster.patch("pods", "web", {}), Any)
    assert_type(await twin.wait_for("pods", "web", lambda pod: pod.status.phase == "Running"), Any)
