"""Keeps a ConfigMap of filters for each pod, and tells each policy's author what became of it."""

import json
from collections.abc import Iterable

from kubeling import (
    Changed,
    Context,
    Index,
    Informers,
    Key,
    Map,
    changed,
    controller,
    key_of,
    owns,
    replace,
    selector,
    watches,
    with_condition,
)
from kubeling.api.core_v1 import ConfigMap, Pod, Service
from kubeling.api.meta_v1 import Condition, ObjectMeta

from .filters import filters
from .matchers import Listener
from .policy import AuthorizationPolicy, PolicyStatus
from .rules import Translation

ROOT_NAMESPACE = "mesh-system"
IDENTITY = "mesh.example.com/peer-identity"

BY_TARGET: Index[AuthorizationPolicy] = Index(
    lambda policy: [(policy.metadata.namespace, target.name) for target in policy.spec.target_refs], Changed.SPEC
)


def policies_for(pod: Pod, ctx: Context) -> list[AuthorizationPolicy]:
    policies = ctx.cache(AuthorizationPolicy)
    selecting = [
        policy
        for namespace in (ROOT_NAMESPACE, pod.metadata.namespace)
        for policy in policies.in_namespace(namespace)
        if not policy.spec.target_refs and selector(policy.spec.selector.match_labels).matches(pod.metadata.labels)
    ]
    services = ctx.cache(Service).selecting(pod)
    return selecting + [policy for service in services for policy in policies.lookup(BY_TARGET, key_of(service))]


def pods_under(policy: AuthorizationPolicy, caches: Informers) -> Iterable[Key]:
    namespace, wanted = policy.metadata.namespace, selector(policy.spec.selector.match_labels)
    if policy.spec.target_refs:
        services = [caches[Service].get(target.name, namespace) for target in policy.spec.target_refs]
        return [key for service in services if service for key in pods_behind(service, caches)]
    if namespace == ROOT_NAMESPACE:
        return [key_of(pod) for pod in caches[Pod] if wanted.matches(pod.metadata.labels)]
    return map(key_of, caches[Pod].select(namespace, wanted))


def pods_behind(service: Service, caches: Informers) -> Iterable[Key]:
    if not service.spec.selector:
        return []
    return map(key_of, caches[Pod].select(service.metadata.namespace, selector(service.spec.selector)))


def policies_targeting(service: Service, caches: Informers) -> list[Key]:
    return [key_of(policy) for policy in caches[AuthorizationPolicy].lookup(BY_TARGET, key_of(service))]


def pods_if_targeted(service: Service, caches: Informers) -> Iterable[Key]:
    return pods_behind(service, caches) if policies_targeting(service, caches) else []


@controller(
    Pod,
    owns(ConfigMap),
    watches(AuthorizationPolicy, pods_under, when=Changed.SPEC),
    watches(Service, pods_if_targeted, when=changed(lambda service: service.spec.selector)),
    when=changed(lambda pod: (pod.metadata.labels, pod.metadata.annotations.get(IDENTITY))),
)
async def workload_filters(pod: Pod, ctx: Context) -> None:
    policies, tunnelled = policies_for(pod, ctx), pod.metadata.annotations.get(IDENTITY) == "filter-state"
    chains = {"http.json": Listener(True, tunnelled), "tcp.json": Listener(False, tunnelled)}
    data = Map({file: json.dumps(filters(policies, listener), sort_keys=True) for file, listener in chains.items()})
    name = f"{pod.metadata.name}-authz"
    if kept := next((each for each in ctx.owned(ConfigMap) if each.metadata.name == name), None):
        await ctx.update(kept, replace(kept, data=data))
    elif not pod.metadata.deletion_timestamp:  # or a deletion in the foreground would never end
        await ctx.create(ctx.child(ConfigMap(metadata=ObjectMeta(name=name), data=data)))


@controller(AuthorizationPolicy, watches(Service, policies_targeting, when=Changed.EXISTENCE))
async def policy_status(policy: AuthorizationPolicy, ctx: Context) -> None:
    problems = [
        f"rules[{index}]: {problem}"
        for index, rule in enumerate(policy.spec.rules)
        for problem in Translation(rule, Listener()).problems
    ]
    missing = [
        f"there is no Service {each.name}" for each in policy.spec.target_refs if not ctx.get(Service, each.name)
    ]
    accepted = Condition(
        type="Accepted",
        status=str(not problems and not missing),
        reason="Untranslatable" if problems else "TargetNotFound" if missing else "Accepted",
        message="; ".join(problems + missing),
        observed_generation=policy.metadata.generation,
        last_transition_time=ctx.now,
    )
    await ctx.set_status(policy, PolicyStatus(conditions=with_condition(policy.status.conditions, accepted)))
