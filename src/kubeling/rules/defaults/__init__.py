"""What the API server fills into an object, and drops from it, before anything else sees it."""

from kubeling.rules.defaults.engine import with_defaults

__all__ = ["with_defaults"]
