"""The pytest plugin and the fault search."""
