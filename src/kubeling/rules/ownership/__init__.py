"""Who owns which field of an object: `metadata.managedFields`, and server-side apply on top of it."""

from kubeling.rules.ownership.applying import apply
from kubeling.rules.ownership.tracking import track

__all__ = ["apply", "track"]
