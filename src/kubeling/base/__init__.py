"""Time, chance, tasks, YAML and keys: what everything else stands on. Knows no Kubernetes object."""
