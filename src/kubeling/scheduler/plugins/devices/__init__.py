"""Dynamic resource allocation: devices for ResourceClaims."""
