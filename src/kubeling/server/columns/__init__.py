"""The columns of each resource. Those of `deployments` in api/apps_v1 are `DEPLOYMENTS` in `apps`."""
