"""The Table view, which `kubectl get` prints."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from kubeling.api.apiextensions_v1 import CustomResourceDefinitionVersion
from kubeling.api.codec import encode
from kubeling.api.objects import Object
from kubeling.api.resource import Resource


class Printer:
    def __init__(self) -> None:
        self.definitions = [{"name": "Name", "type": "string", "format": "name", "description": "", "priority": 0}]

    def row(self, obj: Object, now: datetime, embedded: bytes) -> bytes:
        return b'{"cells":%b,"object":%b}' % (encode([obj.metadata.name]), embedded)


@lru_cache(256)
def printer_for(resource: Resource[Any], definition: CustomResourceDefinitionVersion | None) -> Printer:
    return Printer()
