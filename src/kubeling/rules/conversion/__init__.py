"""Kinds that are served in two forms and stored in one."""
