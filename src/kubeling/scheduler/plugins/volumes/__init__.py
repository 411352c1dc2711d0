"""The plugins that see to it that a pod can reach its volumes."""
