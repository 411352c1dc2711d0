"""The scheduler layer."""
