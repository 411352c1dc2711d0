"""Pure functions of objects: defaults, validation, patches, field ownership and placement predicates."""
