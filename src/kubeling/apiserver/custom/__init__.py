"""Custom resources: from a CustomResourceDefinition to the kinds that it makes a server serve."""
