"""Profiles: which plugins run at each extension point, for each scheduler name and each shape of pod."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from kubeling.api.core_v1 import Pod
from kubeling.api.errors import ApiError
from kubeling.api.model import Struct
from kubeling.base.backoff import Backoff
from kubeling.scheduler.config import PluginEntry, PluginSet, ProfileConfig, Source, read_configuration, strictly
from kubeling.scheduler.framework import Failure, Handle, Plugin
from kubeling.scheduler.registry import PluginSource, Registry

_MOST_PLANS = 4096
_LEADS_TO = {"pre_filter": "filter", "pre_score": "score"}


class PluginError(Exception):
    """A plugin raised. That fails one attempt of one pod."""

    def __init__(self, point: str, plugin: Plugin, error: Exception) -> None:
        self.cause = error
        words = str(error) if isinstance(error, ApiError | Failure) else f"{type(error).__name__}: {error}"
        who = f'"{plugin.name}" filter plugin' if point == "Filter" else f'{point} plugin "{plugin.name}"'
        super().__init__(f"running {who}: {words}")


class Plan(NamedTuple):
    """The plugins that concern one shape of pod."""

    pre_enqueue: list[Plugin]
    queue_sort: list[Plugin]
    pre_filter: list[Plugin]
    filter: list[Plugin]
    post_filter: list[Plugin]
    pre_score: list[Plugin]
    score: list[Plugin]
    reserve: list[Plugin]
    permit: list[Plugin]
    pre_bind: list[Plugin]
    bind: list[Plugin]
    post_bind: list[Plugin]
    weights: Mapping[str, int]
    plugins: list[Plugin]


_POINTS = Plan._fields[:-2]


class Layout(NamedTuple):
    """A profile as configured."""

    plugins: dict[str, tuple[type[Plugin], Struct]]
    points: dict[str, list[str]]
    weights: dict[str, int]


class Setup(NamedTuple):
    layouts: dict[str, Layout]
    backoff: Backoff
    lease: str


class Profile:
    def __init__(self, layout: Layout, handle: Handle) -> None:
        self._plugins = {name: cls(handle, args) for name, (cls, args) in layout.plugins.items()}
        self._points = {point: [self._plugins[name] for name in names] for point, names in layout.points.items()}
        self._weights = layout.weights
        self._plans: dict[object, Plan] = {}
        self.sorter = self._points["queue_sort"][0]

    def plan(self, pod: Pod) -> Plan:
        shape = (pod.spec, pod.metadata.labels, pod.metadata.annotations)
        if (plan := self._plans.get(shape)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[shape] = self._plan(tuple([_concerns(each, pod) for each in self._plugins.values()]))
        return plan

    def _plan(self, concerned: tuple[bool, ...]) -> Plan:
        if (plan := self._plans.get(concerned)) is None:
            plugins = [plugin for plugin, wanted in zip(self._plugins.values(), concerned, strict=True) if wanted]
            points = {
                point: [plugin for plugin in listed if point == "post_filter" or plugin in plugins]
                for point, listed in self._points.items()
            }
            plan = self._plans[concerned] = Plan(**points, weights=self._weights, plugins=plugins)
        return plan


def _concerns(plugin: Plugin, pod: Pod) -> bool:
    try:
        return bool(plugin.concerns(pod))
    except Exception as error:
        raise PluginError("PreFilter", plugin, error) from error


@cache
def default_setup() -> Setup:
    return set_up(None, ())


def set_up(source: Source | None, plugins: Iterable[PluginSource]) -> Setup:
    """Raises ValueError."""
    registry = Registry(plugins)
    try:
        config = read_configuration({} if source is None else source)
        layouts = {each.scheduler_name: _layout(each, registry) for each in config.profiles or [ProfileConfig()]}
        if len(layouts) < len(config.profiles):
            raise ValueError("two profiles have the same schedulerName")
        if len({layout.points["queue_sort"][0] for layout in layouts.values()}) > 1:
            raise ValueError("all profiles must have the same queue sort plugin")
    except ValueError as error:
        where = "scheduler configuration" if source is None or isinstance(source, Mapping) else source
        raise ValueError(f"{where}: {error}") from None
    backoff = Backoff(config.pod_initial_backoff_seconds, config.pod_max_backoff_seconds)
    return Setup(layouts, backoff, config.leader_election.lease)


def _layout(config: ProfileConfig, registry: Registry) -> Layout:
    everywhere = _merged([PluginEntry(cls.name, cls.weight) for cls in registry.defaults], config.plugins.multi_point)
    entries = {point: _at(point, everywhere, getattr(config.plugins, point), registry) for point in _POINTS}
    if len(entries["queue_sort"]) != 1:
        raise ValueError(f'profile "{config.scheduler_name}" needs exactly one queue sort plugin')
    if not entries["bind"]:
        raise ValueError(f'profile "{config.scheduler_name}" needs at least one bind plugin')
    # A user's binder gets its turn before the one that takes every pod.
    entries["bind"].sort(key=lambda entry: entry.name == "DefaultBinder")
    points = {point: [entry.name for entry in listed] for point, listed in entries.items()}
    given = {each.name: _args(registry[each.name], each.args) for each in config.plugin_config}
    if len(given) < len(config.plugin_config):
        raise ValueError(f'profile "{config.scheduler_name}" has repeated config for a plugin')
    classes = {name: registry[name] for names in points.values() for name in names}
    plugins = {name: (cls, given.get(name) or _args(cls, {})) for name, cls in classes.items()}
    return Layout(plugins, points, {entry.name: entry.weight or 1 for entry in entries["score"]})


def _merged(defaults: list[PluginEntry], chosen: PluginSet) -> list[PluginEntry]:
    """A default that is enabled again keeps its place, and takes the new weight."""
    disabled = {entry.name for entry in chosen.disabled}
    kept = [entry for entry in defaults if not disabled & {"*", entry.name}]
    return list({entry.name: entry for entry in (*kept, *chosen.enabled)}.values())


def _at(point: str, everywhere: list[PluginEntry], chosen: PluginSet, registry: Registry) -> list[PluginEntry]:
    def extends(entry: PluginEntry, point: str) -> bool:
        methods = ("reserve", "unreserve") if point == "reserve" else (point,)
        return any(getattr(registry[entry.name], method) is not getattr(Plugin, method) for method in methods)

    for entry in chosen.enabled:
        if not extends(entry, point) and not extends(entry, _LEADS_TO.get(point, point)):
            raise ValueError(f'plugin "{entry.name}" does not extend {point.title().replace("_", "")}')
    inherited = _merged(everywhere, PluginSet(disabled=chosen.disabled))
    # As upstream, a default that is named at one point moves to the front there.
    moved = [entry for entry in chosen.enabled if entry.name in {each.name for each in inherited}]
    merged = _merged([*moved, *inherited], PluginSet(enabled=chosen.enabled))
    return [entry for entry in merged if extends(entry, point)]


def _args(cls: type[Plugin], given: Mapping[str, object]) -> Struct:
    try:
        return strictly({key: value for key, value in given.items() if key not in ("apiVersion", "kind")}, cls.Args)
    except ValueError as error:
        raise ValueError(f'args of plugin "{cls.name}": {error}') from None
