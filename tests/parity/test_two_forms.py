"""Kinds that are one store behind two APIs: Events and HorizontalPodAutoscalers."""

import json

import pytest

ALPHA = "autoscaling.alpha.kubernetes.io/"
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
NAMED = {"name": "requests", "selector": {"matchLabels": {"verb": "get"}}}
CPU = {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}}
AVERAGE = {"type": "AverageValue", "averageValue": "5"}
METRICS = [
    {"type": "Pods", "pods": {"metric": NAMED, "target": AVERAGE}},
    {
        "type": "Object",
        "object": {"metric": NAMED, "describedObject": TARGET, "target": {"type": "Value", "value": "2"}},
    },
    {"type": "External", "external": {"metric": NAMED, "target": AVERAGE}},
    {"type": "ContainerResource", "containerResource": {"name": "memory", "container": "app", "target": AVERAGE}},
    CPU,
]


def events(target, *name):
    return "/".join([f"/apis/events.k8s.io/v1/namespaces/{target.namespace}/events", *name])


def autoscalers(target, version, *rest):
    return "/".join([f"/apis/autoscaling/{version}/namespaces/{target.namespace}/horizontalpodautoscalers", *rest])


def new_event(target):
    return {
        "metadata": {"name": "started"},
        "regarding": {"kind": "Pod", "namespace": target.namespace, "name": "web"},
        "eventTime": "2026-01-01T00:00:00.000000Z",
        "reportingController": "example.com/operator",
        "reportingInstance": "one",
        "action": "Start",
        "reason": "Started",
        "note": "All is well",
        "type": "Normal",
    }


def test_a_core_event_is_seen_and_deleted_in_the_newer_group(target):
    about = {"kind": "Pod", "namespace": target.namespace, "name": "web"}
    with target.watch(events(target)) as seen:
        event = {"metadata": {"name": "pulled"}, "involvedObject": about, "message": "Pulled", "count": 3}
        target.post(target.path("events"), event).ok()
        added = next(seen)["object"]
    assert (added["apiVersion"], added["regarding"]) == ("events.k8s.io/v1", about)
    assert (added["note"], added["deprecatedCount"]) == ("Pulled", 3)
    target.delete(events(target, "pulled")).ok()
    assert target.list("events") == []


@pytest.mark.parametrize(
    ("core", "newer"),
    [("involvedObject.name=web", "regarding.name=web"), ("source=example.com/operator", "reason=Started")],
)
def test_each_group_selects_by_its_own_field_names(target, core, newer):
    target.post(events(target), new_event(target)).ok()
    assert [event["message"] for event in target.list("events", fieldSelector=core)] == ["All is well"]
    assert len(target.get(events(target), fieldSelector=newer).ok()["items"]) == 1
    assert target.get(events(target), fieldSelector=core).code == 400


def test_only_the_newer_group_holds_an_event_to_what_it_said(target):
    target.post(events(target), new_event(target)).ok()
    series = {"count": 2, "lastObservedTime": "2026-01-01T00:01:00.000000Z"}
    assert target.patch(events(target, "started"), {"series": series}, "strategic").ok()["series"] == series
    assert target.patch(events(target, "started"), {"note": "Not so"}).fields == ["message"]
    assert target.patch(target.path("events", "started"), {"message": "Not so"}).code == 200


def test_a_v1_autoscaler_is_a_cpu_metric_in_v2(target):
    spec = {"scaleTargetRef": TARGET, "maxReplicas": 5, "targetCPUUtilizationPercentage": 60}
    target.post(autoscalers(target, "v1"), {"metadata": {"name": "web"}, "spec": spec}).ok()
    assert target.get(autoscalers(target, "v2", "web")).ok()["spec"]["metrics"] == [CPU]


def test_an_edit_through_v1_loses_nothing_of_v2(target):
    spec = {"scaleTargetRef": TARGET, "maxReplicas": 5, "metrics": METRICS, "behavior": {"scaleDown": {}}}
    target.post(autoscalers(target, "v2"), {"metadata": {"name": "web"}, "spec": spec}).ok()
    status = {"desiredReplicas": 2, "conditions": [{"type": "AbleToScale", "status": "True"}]}
    before = target.patch(autoscalers(target, "v2", "web", "status"), {"status": status}).ok()

    old_form = target.patch(autoscalers(target, "v1", "web"), {"spec": {"maxReplicas": 9}}).ok()
    notes = old_form["metadata"]["annotations"]
    assert sorted(notes) == [ALPHA + "behavior", ALPHA + "conditions", ALPHA + "metrics"]
    assert json.loads(notes[ALPHA + "behavior"])["ScaleDown"]["Policies"][0]["PeriodSeconds"] == 15
    pods = {"metricName": "requests", "targetAverageValue": "5", "selector": NAMED["selector"]}
    assert json.loads(notes[ALPHA + "metrics"])[0] == {"type": "Pods", "pods": pods}

    after = target.get(autoscalers(target, "v2", "web")).ok()
    assert (after["spec"], after["status"]) == (before["spec"] | {"maxReplicas": 9}, before["status"])
    assert "annotations" not in after["metadata"]
