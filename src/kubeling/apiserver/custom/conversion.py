"""Between the version in which a custom resource is stored and the one in which it is asked for."""

from collections.abc import Sequence

from kubeling.api.apiextensions_v1 import CustomResourceDefinition as Definition
from kubeling.api.model import replace
from kubeling.api.objects import CustomObject
from kubeling.apiserver.kind import Storage
from kubeling.rules.custom.content import ANYTHING, root_schema
from kubeling.rules.custom.shaping import default_object, prune_object


class Converter:
    def __init__(self, crd: Definition) -> None:
        self._crd = crd
        self._revision = int(crd.metadata.resource_version)
        self._schemas = {f"{crd.spec.group}/{each.name}": root_schema(each) for each in crd.spec.versions}
        self._stored_as = next((f"{crd.spec.group}/{each.name}" for each in crd.spec.versions if each.storage), "")

    def storage(self, api_version: str) -> Storage:
        async def read(stored: Sequence[CustomObject]) -> Sequence[CustomObject]:
            return await self._converted([self._refreshed(obj) for obj in stored], api_version)

        return Storage(self._crd.metadata.name, read, self._write)

    async def _write(self, obj: CustomObject) -> CustomObject:
        return self._defaulted((await self._converted([obj], self._stored_as))[0])

    def _refreshed(self, obj: CustomObject) -> CustomObject:
        """What was stored before the definition last changed is read under its present schema."""
        if int(obj.metadata.resource_version) > self._revision:
            return obj
        return self._defaulted(self._pruned(replace(obj, kind=self._crd.status.accepted_names.kind)))

    async def _converted(self, objects: list[CustomObject], api_version: str) -> list[CustomObject]:
        strangers = [obj for obj in objects if obj.api_version != api_version]
        converted = map(self._pruned, [replace(obj, api_version=api_version) for obj in strangers])
        return [obj if obj.api_version == api_version else next(converted) for obj in objects]

    def _pruned(self, obj: CustomObject) -> CustomObject:
        return prune_object(self._schemas.get(obj.api_version, ANYTHING), obj, [])

    def _defaulted(self, obj: CustomObject) -> CustomObject:
        return default_object(self._schemas.get(obj.api_version, ANYTHING), obj)
