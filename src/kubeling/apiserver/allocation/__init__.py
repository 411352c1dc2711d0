"""Cluster IPs and node ports: a Service holds each by a claim in the store, made before it and removed after it."""
