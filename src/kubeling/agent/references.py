"""The ConfigMaps and Secrets that a pod cannot start without."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from kubeling.api.core_v1 import ConfigMap, EnvFromSource, EnvVar, Secret, Volume

_ROOT_CA = "kube-root-ca.crt"


class Reference(NamedTuple):
    kind: type[ConfigMap | Secret]
    name: str
    keys: tuple[str, ...] = ()
    volume: str = ""

    def problem(self, found: ConfigMap | Secret | None) -> str:
        """In a kubelet's words. Empty if all is well."""
        word = self.kind.__name__
        if found is None:
            why = f'{word.lower()} "{self.name}" not found'
        elif absent := [key for key in self.keys if key not in contents(found)]:
            why = f"couldn't find key {absent[0]} in {word} {found.metadata.namespace}/{self.name}"
            if self.volume:
                what = "config" if self.kind is ConfigMap else "secret"
                why = f"{'configmap ' * (self.kind is ConfigMap)}references non-existent {what} key: {absent[0]}"
        else:
            return ""
        return f'MountVolume.SetUp failed for volume "{self.volume}" : {why}' if self.volume else why


def contents(obj: ConfigMap | Secret) -> dict[str, bytes]:
    if isinstance(obj, Secret):
        return obj.data
    return {key: text.encode() for key, text in obj.data.items()} | obj.binary_data


def volume_sources(volume: Volume) -> Iterator[tuple[type[ConfigMap | Secret], str, Any]]:
    """The kind, the name and the part of the spec, which has `items` and `optional`."""
    if volume.secret:
        yield Secret, volume.secret.secret_name, volume.secret
    if volume.config_map:
        yield ConfigMap, volume.config_map.name, volume.config_map
    for source in volume.projected.sources if volume.projected else ():
        if source.secret:
            yield Secret, source.secret.name, source.secret
        if source.config_map:
            yield ConfigMap, source.config_map.name, source.config_map


@lru_cache(4096)
def volume_references(volumes: tuple[Volume, ...]) -> tuple[Reference, ...]:
    """But for the cluster's own CA, which is never waited for: its controller may be switched off."""
    return tuple(
        Reference(kind, name, tuple(item.key for item in source.items), volume.name)
        for volume in volumes
        for kind, name, source in volume_sources(volume)
        if not source.optional and name != _ROOT_CA
    )


@lru_cache(4096)
def env_references(env_from: tuple[EnvFromSource, ...], env: tuple[EnvVar, ...]) -> tuple[Reference, ...]:
    sources = [each.value_from for each in env if each.value_from]
    wanted: list[tuple[type[ConfigMap | Secret], Any]] = [
        *((ConfigMap, each.config_map_ref) for each in env_from),
        *((Secret, each.secret_ref) for each in env_from),
        *((ConfigMap, each.config_map_key_ref) for each in sources),
        *((Secret, each.secret_key_ref) for each in sources),
    ]
    return tuple(
        Reference(kind, ref.name, (ref.key,) if hasattr(ref, "key") else ())
        for kind, ref in wanted
        if ref and not ref.optional
    )
