"""The types of events/v1. Do not edit: generated from Kubernetes v1.34.3 by tools/generate."""

from __future__ import annotations

from kubeling.api import (
    core_v1,
)
from kubeling.api.model import (
    Int32,
    MicroTime,
    Struct,
    Time,
    always,
)
from kubeling.api.objects import Object


class EventSeries(Struct, kw_only=True):
    count: Int32 = always(0)
    last_observed_time: MicroTime | None = always(None)


class Event(Object, kw_only=True):
    kind: str = always("Event")
    api_version: str = always("events.k8s.io/v1")
    event_time: MicroTime | None = always(None)
    series: EventSeries | None = None
    reporting_controller: str = ""
    reporting_instance: str = ""
    action: str = ""
    reason: str = ""
    regarding: core_v1.ObjectReference = always(core_v1.ObjectReference())
    related: core_v1.ObjectReference | None = None
    note: str = ""
    type: str = ""
    deprecated_source: core_v1.EventSource = always(core_v1.EventSource())
    deprecated_first_timestamp: Time | None = always(None)
    deprecated_last_timestamp: Time | None = always(None)
    deprecated_count: Int32 = 0
