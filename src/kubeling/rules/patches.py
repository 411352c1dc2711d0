"""The three ordinary kinds of patch, on plain JSON."""

from typing import Any, Literal

from kubeling.api.codec import encode, to_json
from kubeling.api.errors import BadRequest, Invalid, RequestEntityTooLarge
from kubeling.api.meta_v1 import StatusDetails
from kubeling.rules.merge_schema import MergeSchema
from kubeling.rules.strategic_merge import strategic_merge

MAX_OPERATIONS = 10_000
MAX_COPIED_BYTES = 3 * 1024 * 1024


def patched(document: Any, patch: Any, patch_type: Literal["merge", "strategic", "json"], schema: MergeSchema) -> Any:
    """May change `document`, but never `patch`, and shares nothing with it. Raises only ApiErrors."""
    try:
        patch = to_json(patch)
        if patch_type == "json":
            return _json_patch(document, patch)
        if not isinstance(patch, dict):
            raise BadRequest("error decoding patch: the patch must be a JSON object")
        return merge_patch(document, patch) if patch_type == "merge" else strategic_merge(document, patch, schema)
    except RecursionError:
        raise BadRequest("the patch is nested too deeply") from None


def merge_diff(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The JSON merge patch that turns `old` into `new`."""
    patch: dict[str, Any] = {key: None for key in old if key not in new}
    for key, value in new.items():
        if key not in old or old[key] != value:
            nested = isinstance(value, dict) and isinstance(old.get(key), dict)
            patch[key] = merge_diff(old[key], value) if nested else value
    return patch


def merge_patch(document: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = document if isinstance(document, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def _json_patch(document: Any, operations: Any) -> Any:
    import jsonpatch
    import jsonpointer

    if not isinstance(operations, list) or not all(isinstance(operation, dict) for operation in operations):
        raise BadRequest("error decoding patch: a JSON patch must be a list of objects")
    if len(operations) > MAX_OPERATIONS:
        raise RequestEntityTooLarge(
            f"Request entity too large: The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, "
            f"got {len(operations)}"
        )
    copied = 0
    try:
        for operation in operations:
            if operation.get("op") == "copy":
                copied += len(encode(jsonpointer.resolve_pointer(document, operation["from"])))
                if copied > MAX_COPIED_BYTES:
                    raise ValueError("too much is copied")
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, LookupError, TypeError, ValueError):
        raise Invalid("the server rejected our request due to an error in our request", StatusDetails()) from None
    return document
