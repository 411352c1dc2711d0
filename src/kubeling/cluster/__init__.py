"""Wires the parts together: `Cluster`, and the loading of manifests."""
