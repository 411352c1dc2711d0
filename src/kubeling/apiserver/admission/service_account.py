"""Every pod runs as a service account that exists, and gets its token and its image pull secrets."""

import zlib
from functools import lru_cache

from kubeling.api import core_v1 as core
from kubeling.api.codec import encode
from kubeling.api.model import replace
from kubeling.apiserver.admission.chain import Plugin, refusal
from kubeling.apiserver.kind import Write
from kubeling.base.streams import name_suffix

MIRROR_ANNOTATION = "kubernetes.io/config.mirror"
_VOLUME_PREFIX = "kube-api-access-"
_MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_NAMESPACE_FILE = core.DownwardAPIVolumeFile(
    path="namespace", field_ref=core.ObjectFieldSelector(api_version="v1", field_path="metadata.namespace")
)
_CREDENTIALS = core.ProjectedVolumeSource(
    default_mode=0o644,
    sources=(
        core.VolumeProjection(
            service_account_token=core.ServiceAccountTokenProjection(expiration_seconds=3607, path="token")
        ),
        core.VolumeProjection(
            config_map=core.ConfigMapProjection(
                name="kube-root-ca.crt", items=(core.KeyToPath(key="ca.crt", path="ca.crt"),)
            )
        ),
        core.VolumeProjection(downward_api=core.DownwardAPIProjection(items=(_NAMESPACE_FILE,))),
    ),
)


def _with_token(spec: core.PodSpec) -> core.PodSpec:
    present = next((volume.name for volume in spec.volumes if volume.name.startswith(_VOLUME_PREFIX)), None)
    # Upstream draws the suffix at random. Derived from the spec, it keeps replicas equal, so they share their parts.
    name = present or _VOLUME_PREFIX + name_suffix(zlib.crc32(encode(spec.containers)))
    token = core.VolumeMount(name=name, read_only=True, mount_path=_MOUNT_PATH)

    def mounted(container: core.Container) -> core.Container:
        if any(mount.mount_path == _MOUNT_PATH for mount in container.volume_mounts):
            return container
        return replace(container, volume_mounts=(*container.volume_mounts, token))

    new = replace(
        spec, containers=tuple(map(mounted, spec.containers)), init_containers=tuple(map(mounted, spec.init_containers))
    )
    return (
        new
        if present or new == spec
        else replace(new, volumes=(*spec.volumes, core.Volume(name=name, projected=_CREDENTIALS)))
    )


@lru_cache(2048)
def _running_as(
    spec: core.PodSpec, name: str, automount: bool | None, pull_secrets: tuple[core.LocalObjectReference, ...]
) -> core.PodSpec:
    spec = replace(
        spec,
        service_account_name=name,
        service_account=name,
        image_pull_secrets=spec.image_pull_secrets or pull_secrets,
    )
    wanted = automount if spec.automount_service_account_token is None else spec.automount_service_account_token
    return spec if wanted is False else _with_token(spec)


class ServiceAccount(Plugin):
    handles = (("CREATE", "pods"),)

    def mutate(self, write: Write[core.Pod]) -> None:
        pod, namespace = write.new, write.request.namespace
        if MIRROR_ANNOTATION in pod.metadata.annotations:
            if pod.spec.service_account_name:
                raise refusal(write, "a mirror pod may not reference service accounts")
            return
        name = pod.spec.service_account_name or "default"
        if (account := self.api.stored(core.ServiceAccount).get(name, namespace)) is None:
            raise refusal(
                write, f'error looking up service account {namespace}/{name}: serviceaccount "{name}" not found'
            )
        spec = _running_as(pod.spec, name, account.automount_service_account_token, account.image_pull_secrets)
        write.new = replace(pod, spec=spec)
