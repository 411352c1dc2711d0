"""An operator that turns AuthorizationPolicy objects into Envoy RBAC filters for each workload."""
