"""Events."""

from operator import attrgetter
from typing import Any

from kubeling.api import names
from kubeling.api.catalog import resource_of
from kubeling.api.core_v1 import Event
from kubeling.apiserver.kind import Kind

_FIELDS = {
    "involvedObject.kind": attrgetter("involved_object.kind"),
    "involvedObject.namespace": attrgetter("involved_object.namespace"),
    "involvedObject.name": attrgetter("involved_object.name"),
    "involvedObject.uid": attrgetter("involved_object.uid"),
    "involvedObject.apiVersion": attrgetter("involved_object.api_version"),
    "involvedObject.resourceVersion": attrgetter("involved_object.resource_version"),
    "involvedObject.fieldPath": attrgetter("involved_object.field_path"),
    "reason": attrgetter("reason"),
    "reportingComponent": attrgetter("reporting_component"),
    "source": attrgetter("source.component"),
    "type": attrgetter("type"),
}

KINDS: tuple[Kind[Any], ...] = (
    Kind(
        resource_of(Event),
        check_name=names.path_segment,
        fields=_FIELDS,
        create_on_update=True,
        before_request=lambda api: api.events.catch_up(),
    ),
)
