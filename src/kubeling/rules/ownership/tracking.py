"""What a create, an update or an ordinary patch does to managedFields: the writer takes whatever it changed."""

from datetime import datetime

from kubeling.api.meta_v1 import ManagedFieldsEntry
from kubeling.api.objects import Object
from kubeling.rules.merge_schema import MergeSchema
from kubeling.rules.ownership.comparing import compare_objects
from kubeling.rules.ownership.field_sets import minus, union, without_subtrees
from kubeling.rules.ownership.managers import MAX_UPDATERS, UNOWNED, Entries, Manager, Owners, are_readable

_RESET = (ManagedFieldsEntry(),)


def track(
    old: Object | None,
    new: Object,
    schema: MergeSchema,
    manager: str,
    subresource: str,
    now: datetime,
    ignored: tuple[str, ...],
) -> Entries:
    """The managedFields that `new` is to have. `ignored` names what this write cannot change, such as "status"."""
    entries = old.metadata.managed_fields if old else ()
    sent = new.metadata.managed_fields
    if sent and not subresource and sent != entries:
        entries = () if sent == _RESET else sent if are_readable(sent) else entries
    if old and not entries:
        return ()
    written, removed = compare_objects(old or type(new)(), new, schema)
    written = minus(without_subtrees(written, ignored), UNOWNED)
    removed = without_subtrees(removed, ignored)
    writer, owners = Manager(manager or "unknown", "Update", new.api_version, subresource), Owners(entries)
    owners.release(union(written, removed), writer)
    fields = union(minus(owners.fields(writer), removed), written)
    owners.assign(writer, fields, new.api_version, now if written else None)
    if len(entries) >= MAX_UPDATERS:
        owners.cap()
    return owners.entries()
