"""/metrics, under upstream's names."""

import contextlib

from prometheus_client.parser import text_string_to_metric_families

from kubeling import Cluster
from tests.stories import job, pod
from tools.api import Api


def scrape(api):
    samples = [each for family in text_string_to_metric_families(api.get("/metrics").text) for each in family.samples]

    def total(name, /, **labels):
        found = [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]
        assert found, name
        return sum(found)

    return total


def test_requests_are_counted_by_what_they_asked_and_got(api):
    api.post(api.path("configmaps"), {"metadata": {"name": "a"}}).ok()
    api.get(api.path("configmaps", "absent"))
    with api.watch(api.path("configmaps")):
        total = scrape(api)
    assert total("apiserver_request_total", verb="POST", resource="configmaps", scope="resource", code="201") == 1
    assert total("apiserver_request_total", verb="GET", code="404") == 1
    assert total("apiserver_request_duration_seconds_bucket", le="+Inf") == 3
    assert (total("apiserver_longrunning_requests"), total("apiserver_storage_objects", resource="configmaps")) == (
        1,
        1,
    )
    assert api.get("/metrics", headers={"Authorization": None}).code == 403


def test_the_queues_the_scheduler_the_agent_and_jobs_report():
    with Cluster(nodes=1) as cluster, contextlib.closing(Api(cluster.kubeconfig)) as api:
        cluster.apply([job("once"), pod("debugged"), pod("nowhere", nodeSelector={"no": "node"})])
        cluster.settle()
        debugger = {"spec": {"ephemeralContainers": [{"name": "shell", "image": "busybox"}]}}
        api.patch(api.path("pods", "debugged", "ephemeralcontainers"), debugger, "strategic").ok()
        cluster.settle()
        total = scrape(api)
    assert total("scheduler_schedule_attempts_total", result="scheduled", profile="default-scheduler") == 2
    assert total("scheduler_pending_pods", queue="unschedulable") == total("scheduler_pending_pods") == 1
    assert total("workqueue_adds_total", name="job") == total("workqueue_work_duration_seconds_count", name="job") > 0
    assert total("workqueue_depth", name="replicaset") == 0
    assert total("kubelet_managed_ephemeral_containers") == 1
    for event in ("add", "delete"):
        assert total("job_controller_terminated_pods_tracking_finalizer_total", event=event) == 1
