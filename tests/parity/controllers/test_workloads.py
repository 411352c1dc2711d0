"""Workload controllers: ours, upstream's, and ours on upstream's API server."""

import pytest

from tests.parity.controllers.looking import (
    conditions,
    manifest,
    names,
    status,
    wait_for_event,
    wait_for_status,
    wait_until_gone,
)
from tests.stories import cron_job, deployment, job, pod, stateful_set, template, workload
from tools.waiting import eventually

pytestmark = pytest.mark.setup("nodes", "our-controllers")

FAILS = {"script": "{runFor: 0.1s, exitCode: 3}"}
LONG = {"script": "runFor: 1h"}
REVISION = "deployment.kubernetes.io/revision"


def images(target):
    return [each["spec"]["containers"][0]["image"] for each in target.list("pods")]


def revisions(target):
    return {each["metadata"]["annotations"][REVISION]: each["spec"]["replicas"] for each in target.list("rs")}


def test_a_deployment_rolls_out_and_back(target):
    target.create(deployment("web", 2))
    wait_for_status(target, "deploy", "web", replicas=2, updatedReplicas=2, readyReplicas=2, availableReplicas=2)
    [first] = names(target, "rs")
    wait_for_event(target, "web", "ScalingReplicaSet", f"Scaled up replica set {first} from 0 to 2")
    target.kubectl("set image deploy/web app=app:2")
    target.kubectl("rollout status deploy/web")
    target.kubectl("rollout undo deploy/web")
    eventually(lambda: revisions(target) == {"2": 0, "3": 2} and images(target) == ["app:1"] * 2)
    assert target.read("rs", first)["metadata"]["annotations"] == {
        REVISION: "3",
        "deployment.kubernetes.io/revision-history": "1",
        "deployment.kubernetes.io/desired-replicas": "2",
        "deployment.kubernetes.io/max-replicas": "3",
    }
    done = {"Available": ("True", "MinimumReplicasAvailable"), "Progressing": ("True", "NewReplicaSetAvailable")}
    eventually(lambda: conditions(target, "deploy", "web") == done)
    assert target.read("deploy", "web")["metadata"]["generation"] == 3


def test_a_stalled_deployment_scales_proportionally_and_times_out(target):
    spec = {"strategy": {"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 2}}, "progressDeadlineSeconds": 3}
    target.apply(deployment("web", 10, **spec))
    wait_for_status(target, "deploy", "web", availableReplicas=10)
    target.apply(deployment("web", 10, pod={"script": "pullError: true"}, **spec))
    eventually(lambda: revisions(target) == {"1": 8, "2": 5})
    target.kubectl("scale deploy/web --replicas 15")
    eventually(lambda: revisions(target) == {"1": 11, "2": 7})
    eventually(lambda: conditions(target, "deploy", "web")["Progressing"] == ("False", "ProgressDeadlineExceeded"))


def test_a_paused_deployment_waits_and_then_recreates(target):
    spec = {"strategy": {"type": "Recreate"}, "revisionHistoryLimit": 0}
    target.apply(deployment("web", 2, **spec))
    wait_for_status(target, "deploy", "web", availableReplicas=2)
    target.apply(deployment("web", 2, paused=True, pod={"image": "app:2"}, **spec))
    eventually(lambda: conditions(target, "deploy", "web")["Progressing"] == ("Unknown", "DeploymentPaused"))
    assert revisions(target) == {"1": 2}
    target.kubectl("rollout resume deploy/web")
    eventually(lambda: revisions(target) == {"2": 2} and images(target) == ["app:2"] * 2)


@pytest.mark.parametrize("kind", ["rs", "rc"])
def test_replicas_are_adopted_released_and_replaced(target, kind):
    target.create(pod("stray", app="web"))
    controller = manifest("v1", "ReplicationController", "web", spec={"replicas": 2, "template": template("web")})
    target.create(workload("ReplicaSet", "web", replicas=2) if kind == "rs" else controller)
    wait_for_status(target, kind, "web", replicas=2, fullyLabeledReplicas=2, readyReplicas=2, availableReplicas=2)
    eventually(lambda: target.read("pods", "stray")["metadata"]["ownerReferences"][0]["controller"])
    target.kubectl("label pod stray app=debug --overwrite")
    eventually(lambda: not target.read("pods", "stray")["metadata"].get("ownerReferences"))
    eventually(lambda: len(names(target, "pods", labelSelector="app=web")) == 2)


def test_refused_pods_are_reported(target):
    target.create(deployment("web", pod={"serviceAccountName": "missing"}))
    eventually(lambda: conditions(target, "deploy", "web")["ReplicaFailure"] == ("True", "FailedCreate"))
    wait_for_event(target, names(target, "rs")[0], "FailedCreate", "Error creating: pods ")


def test_a_stateful_set_keeps_identities_and_honours_its_partition(target):
    target.create(stateful_set("db", 2, ordinals={"start": 5}))
    wait_for_status(
        target, "sts", "db", replicas=2, readyReplicas=2, currentReplicas=2, updatedReplicas=2, collisionCount=0
    )
    wait_for_event(target, "db", "SuccessfulCreate", "create Pod db-6 in StatefulSet db successful")
    last = target.read("pods", "db-6")
    assert (last["spec"]["hostname"], last["spec"]["subdomain"]) == ("db-6", "db")
    assert last["metadata"]["labels"] == {
        "app": "db",
        "apps.kubernetes.io/pod-index": "6",
        "statefulset.kubernetes.io/pod-name": "db-6",
        "controller-revision-hash": status(target, "sts", "db")["updateRevision"],
    }
    change = {"updateStrategy": {"rollingUpdate": {"partition": 1}}, "template": template("db", "app:2")}
    target.patch(target.path("sts", "db"), {"spec": change}).ok()
    wait_for_status(target, "sts", "db", readyReplicas=2, currentReplicas=1, updatedReplicas=1, observedGeneration=2)
    assert images(target) == ["app:1", "app:2"]
    target.kubectl("rollout undo sts/db")
    eventually(lambda: images(target) == ["app:1", "app:1"])
    assert sorted(each["revision"] for each in target.list("controllerrevisions")) == [2, 3]


def test_a_stateful_sets_claims_go_as_its_policy_says(target):
    policy = {"whenScaled": "Delete", "whenDeleted": "Delete"}
    target.create(
        stateful_set("db", 2, claims=True, podManagementPolicy="Parallel", persistentVolumeClaimRetentionPolicy=policy)
    )
    eventually(lambda: names(target, "pvc") == ["data-db-0", "data-db-1"] and names(target, "pods") == ["db-0", "db-1"])
    target.kubectl("scale sts/db --replicas 1")
    wait_until_gone(target, "pvc", "data-db-1")
    target.delete(target.path("sts", "db")).ok()
    wait_until_gone(target, "pvc")


@pytest.mark.parametrize("rolling", [{"maxUnavailable": 1}, {"maxUnavailable": 0, "maxSurge": 1}], ids=["cut", "surge"])
def test_a_daemon_set_covers_the_nodes_and_rolls(target, rolling):
    target.create(workload("DaemonSet", "logs", updateStrategy={"rollingUpdate": rolling}))
    counts = {"desiredNumberScheduled": 3, "numberReady": 3, "numberAvailable": 3, "updatedNumberScheduled": 3}
    wait_for_status(target, "ds", "logs", numberMisscheduled=0, **counts)
    first = target.list("pods")[0]
    assert [each["key"].split("/")[1] for each in first["spec"]["tolerations"]] == [
        *("not-ready", "unreachable", "disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
    ]
    assert sorted(first["metadata"]["labels"]) == ["app", "controller-revision-hash", "pod-template-generation"]
    target.kubectl("set image ds/logs app=app:2")
    target.kubectl("rollout status ds/logs")
    eventually(lambda: images(target) == ["app:2"] * 3)
    target.patch(target.path("ds", "logs"), {"spec": {"template": {"spec": {"nodeSelector": {"no": "such"}}}}}).ok()
    wait_until_gone(target, "pods")


def test_an_indexed_job_completes_and_expires(target):
    target.create(job("batch", completions=3, parallelism=3, completionMode="Indexed"))
    wait_for_status(
        target, "jobs", "batch", succeeded=3, completedIndexes="0-2", ready=0, terminating=0, uncountedTerminatedPods={}
    )
    eventually(
        lambda: (
            conditions(target, "jobs", "batch")
            == dict.fromkeys(["SuccessCriteriaMet", "Complete"], ("True", "CompletionsReached"))
        )
    )
    wait_for_event(target, "batch", "Completed", "Job completed")
    first = target.list("pods")[0]
    assert (first["metadata"]["generateName"], first["spec"]["hostname"], first["metadata"].get("finalizers")) == (
        "batch-0-",
        "batch-0",
        None,
    )
    assert first["spec"]["containers"][0]["env"][0]["name"] == "JOB_COMPLETION_INDEX"
    target.patch(target.path("jobs", "batch"), {"spec": {"ttlSecondsAfterFinished": 0}}).ok()
    wait_until_gone(target, "jobs")


@pytest.mark.parametrize(
    ("pod", "spec", "reason", "counts"),
    [
        (FAILS, {"backoffLimit": 0}, "BackoffLimitExceeded", {}),
        (
            FAILS,
            {"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}]}},
            "PodFailurePolicy",
            {},
        ),
        (
            FAILS,
            {"completions": 1, "completionMode": "Indexed", "backoffLimitPerIndex": 0},
            "FailedIndexes",
            {"failedIndexes": "0"},
        ),
        (LONG, {"activeDeadlineSeconds": 2}, "DeadlineExceeded", {}),
    ],
    ids=["limit", "policy", "index", "deadline"],
)
def test_a_job_fails(target, pod, spec, reason, counts):
    target.create(job("batch", pod, **spec))
    eventually(
        lambda: conditions(target, "jobs", "batch") == dict.fromkeys(["FailureTarget", "Failed"], ("True", reason))
    )
    wait_for_status(target, "jobs", "batch", failed=1, active=None, completionTime=None, **counts)


def test_a_suspended_job_gives_up_its_pods_and_a_deleted_one_its_finalizers(target):
    target.apply(job("batch", LONG))
    wait_for_status(target, "jobs", "batch", active=1, ready=1)
    target.apply(job("batch", LONG, suspend=True))
    wait_until_gone(target, "pods")
    eventually(lambda: conditions(target, "jobs", "batch") == {"Suspended": ("True", "JobSuspended")})
    wait_for_status(target, "jobs", "batch", failed=None, active=None)
    target.apply(job("batch", LONG, suspend=False))
    wait_for_status(target, "jobs", "batch", active=1)
    target.kubectl("delete job batch")
    wait_until_gone(target, "pods")


def test_a_cron_job_makes_up_for_its_last_missed_start(target):
    target.create(cron_job("yearly", "0 0 1 1 *"))
    target.patch(
        target.path("cronjobs", "yearly", "status"), {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}
    ).ok()
    eventually(lambda: status(target, "cronjobs", "yearly")["lastSuccessfulTime"])
    [made] = target.list("jobs")
    stamp = made["metadata"]["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"]
    assert stamp == status(target, "cronjobs", "yearly")["lastScheduleTime"]
    assert stamp.endswith("-01-01T00:00:00Z")
    wait_for_event(
        target, "yearly", "SawCompletedJob", f"Saw completed job: {made['metadata']['name']}, condition: Complete"
    )


def test_an_autoscaler_enforces_its_bounds_without_metrics(target):
    target.create(deployment("web", 1))
    target.kubectl("autoscale deploy web --min 2 --max 4")
    wait_for_status(target, "deploy", "web", replicas=2)
    wait_for_event(
        target, "web", "SuccessfulRescale", "New size: 2; reason: Current number of replicas below Spec.MinReplicas"
    )


def test_a_workload_that_is_being_deleted_still_counts_its_pods(target):
    for owner in (stateful_set("db", 1), job("batch", LONG)):
        owner["metadata"]["finalizers"] = ["example.com/hold"]
        target.create(owner)
    wait_for_status(target, "sts", "db", readyReplicas=1)
    wait_for_status(target, "jobs", "batch", ready=1)
    for kind, name in (("sts", "db"), ("jobs", "batch")):
        target.delete(target.path(kind, name), {"propagationPolicy": "Foreground"}).ok()
    wait_for_status(target, "sts", "db", observedGeneration=2, replicas=0, readyReplicas=None, availableReplicas=0)
    wait_for_status(target, "jobs", "batch", active=None, ready=0, terminating=0)
    for kind, name in (("sts", "db"), ("jobs", "batch")):
        target.patch(target.path(kind, name), {"metadata": {"finalizers": None}}).ok()
