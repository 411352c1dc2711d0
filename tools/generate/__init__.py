"""Reads facts about Kubernetes from the reference and writes the generated part of `kubeling.api`."""
