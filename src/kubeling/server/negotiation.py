"""The Accept header: in which encoding, and as which view, a client wants its answer."""

import contextlib
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from kubeling.api import errors
from kubeling.server.exchange import JSON, YAML

TABLE, METADATA, METADATA_LIST = "Table", "PartialObjectMetadata", "PartialObjectMetadataList"
OBJECT_VIEWS = frozenset(
    (kind, f"meta.k8s.io/{version}") for kind in (TABLE, METADATA, METADATA_LIST) for version in ("v1", "v1beta1")
)
_ENCODINGS = {JSON: JSON, YAML: YAML, "application/*": JSON, "*/*": JSON}


class Format(NamedTuple):
    media_type: str = JSON
    view: str = ""
    """The kind that the answer is to be turned into."""
    view_version: str = ""


@lru_cache(256)
def negotiate(accept: str, views: Collection[tuple[str, str]] = ()) -> Format | None:
    """The client's first choice that can be met, given the kinds and API versions of the views on offer."""
    for media_type, parameters in _choices(accept or JSON):
        view = parameters.get("as", ""), f"{parameters.get('g', '')}/{parameters.get('v', '')}".strip("/")
        if media_type in _ENCODINGS and (view in views or not any(view)):
            return Format(_ENCODINGS[media_type], *view)
    return None


def not_acceptable(offered: Iterable[str] = (JSON, YAML)) -> errors.NotAcceptable:
    return errors.NotAcceptable(f"only the following media types are accepted: {', '.join(offered)}")


def _choices(accept: str) -> list[tuple[str, dict[str, str]]]:
    choices = []
    for clause in accept.split(","):
        media_type, *pairs = (part.strip() for part in clause.split(";"))
        choices.append((media_type, {key: value for key, _, value in (pair.partition("=") for pair in pairs)}))
    return sorted(choices, key=lambda choice: (-_quality(choice[1]), choice[0].count("*")))


def _quality(parameters: dict[str, str]) -> float:
    with contextlib.suppress(ValueError):
        return float(parameters.get("q", 1))
    return 0
