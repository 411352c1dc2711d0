"""The Pod Security Standards, as a namespace's labels ask for them."""

import pytest

from tests.parity.access.manifests import manifest, pod, try_out, why
from tools.waiting import eventually

PREFIX = "pod-security.kubernetes.io/"
UNCONFINED = {"type": "Unconfined"}
WILD = pod(
    container={
        "ports": [{"containerPort": 80, "hostPort": 80}],
        "livenessProbe": {"tcpSocket": {"port": 80, "host": "db"}},
        "securityContext": {
            "privileged": True,
            "capabilities": {"add": ["SYS_ADMIN", "CHOWN"]},
            "seLinuxOptions": {"type": "container_engine_t", "user": "root"},
            "appArmorProfile": UNCONFINED,
            "runAsUser": 0,
        },
    },
    meta={"annotations": {"seccomp.security.alpha.kubernetes.io/pod": "unconfined"}},
    initContainers=[{"name": "init", "image": "sh", "securityContext": {"runAsNonRoot": False, "privileged": True}}],
    hostNetwork=True,
    hostPID=True,
    securityContext={"seccompProfile": UNCONFINED, "sysctls": [{"name": "kernel.msgmax", "value": "1"}]},
    volumes=[{"name": "root", "hostPath": {"path": "/"}}, {"name": "share", "nfs": {"server": "a", "path": "/"}}],
)
APP_ARMOR = 'forbidden AppArmor profile (container "app" must not set AppArmor profile type to "Unconfined")'
CAPABILITIES = (
    'non-default capabilities (container "app" must not include "SYS_ADMIN" in securityContext.capabilities.add)'
)
NAMESPACES = "host namespaces (hostNetwork=true, hostPID=true)"
PATHS = 'hostPath volumes (volume "root")'
PORTS = 'hostPort (container "app" uses hostPort 80)'
PROBES = 'probe or lifecycle host (container "app" uses probe or lifecycle host "db")'
PRIVILEGED = 'privileged (containers "init", "app" must not set securityContext.privileged=true)'
SE_LINUX = 'seLinuxOptions (container "app" set forbidden securityContext.seLinuxOptions: {}user may not be set)'
SECCOMP = 'seccompProfile (pod must not set securityContext.seccompProfile.type to "Unconfined")'
SYSCTLS = "forbidden sysctls (kernel.msgmax)"
COMPLAINTS = {
    "baseline:latest": [
        *(APP_ARMOR, CAPABILITIES, NAMESPACES, PATHS, PORTS, PROBES, PRIVILEGED, SE_LINUX.format(""), SECCOMP, SYSCTLS)
    ],
    "baseline:v1.18": [
        *(
            APP_ARMOR,
            CAPABILITIES,
            NAMESPACES,
            PATHS,
            PORTS,
            PRIVILEGED,
            SE_LINUX.format('type "container_engine_t"; '),
        ),
        'seccompProfile (forbidden annotation seccomp.security.alpha.kubernetes.io/pod="unconfined")',
        SYSCTLS,
    ],
    "restricted:latest": [
        *(APP_ARMOR, NAMESPACES, PORTS, PROBES, PRIVILEGED, SE_LINUX.format(""), SYSCTLS),
        'allowPrivilegeEscalation != false (containers "init", "app" must set '
        "securityContext.allowPrivilegeEscalation=false)",
        'unrestricted capabilities (containers "init", "app" must set securityContext.capabilities.drop=["ALL"]; '
        'container "app" must not include "CHOWN", "SYS_ADMIN" in securityContext.capabilities.add)',
        'restricted volume types (volumes "root", "share" use restricted volume types "hostPath", "nfs")',
        'runAsNonRoot != true (container "init" must not set securityContext.runAsNonRoot=false)',
        'runAsUser=0 (container "app" must not set runAsUser=0)',
        SECCOMP,
    ],
}


def label(target, **labels):
    named = {PREFIX + key.replace("_", "-"): value for key, value in labels.items()}
    return target.patch(target.path("namespaces", target.namespace), {"metadata": {"labels": named}})


@pytest.mark.parametrize("standard", COMPLAINTS)
def test_a_refusal_names_every_violation(target, standard):
    level, version = standard.split(":")
    label(target, enforce=level, enforce_version=version).ok()
    eventually(lambda: try_out(target, WILD).code != 201)
    assert why(try_out(target, WILD)) == f'violates PodSecurity "{standard}": {", ".join(COMPLAINTS[standard])}'


def test_a_hardened_pod_passes_the_restricted_standard(target):
    label(target, enforce="restricted").ok()
    hardened = {"securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}}
    eventually(lambda: try_out(target, pod(container=hardened)).code == 403)
    assert why(try_out(target, pod(container=hardened))).endswith(
        'runAsNonRoot != true (pod or container "app" must set securityContext.runAsNonRoot=true), seccompProfile (pod '
        'or container "app" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")'
    )
    context = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    assert try_out(target, pod(container=hardened, securityContext=context)).code == 201
    assert try_out(target, pod(os={"name": "windows"}, securityContext={"runAsNonRoot": True})).code == 201


def test_a_workload_is_only_warned_about(target):
    label(target, enforce="baseline").ok()
    job = manifest(
        "Job", "once", "batch/v1", spec={"template": {"spec": pod(hostIPC=True, restartPolicy="Never")["spec"]}}
    )
    eventually(lambda: try_out(target, job).warnings)
    response = try_out(target, job)
    assert response.code == 201
    assert response.warnings == ['would violate PodSecurity "baseline:latest": host namespaces (hostIPC=true)']


def test_tightening_a_namespace_names_the_pods_that_fall_short_and_lets_them_be(target):
    for each in (pod("a", hostIPC=True), pod("b", hostPID=True), pod("c")):
        target.create(each)
    assert label(target, enforce="baseline").warnings == [
        f'existing pods in namespace "{target.namespace}" violate the new PodSecurity enforce level "baseline:latest"',
        "a (and 1 other pod): host namespaces",
    ]
    eventually(lambda: try_out(target, pod(hostIPC=True)).code == 403)
    target.patch(target.path("pods", "a"), {"metadata": {"labels": {"still": "editable"}}}).ok()
    new_image = {"spec": {"containers": [{"name": "app", "image": "httpd"}]}}
    assert target.patch(target.path("pods", "a"), new_image, "strategic").code == 403


def test_a_label_that_names_no_standard_is_refused(target):
    response = label(target, enforce="strict", warn_version="1.30")
    assert (response.code, [cause["message"] for cause in response.causes]) == (
        422,
        [
            'Invalid value: "strict": must be one of privileged, baseline, restricted',
            'Invalid value: "1.30": must be "latest" or "v1.x"',
        ],
    )
    assert response.fields == [f"metadata.labels[{PREFIX}enforce]", f"metadata.labels[{PREFIX}warn-version]"]
