"""The typed Kubernetes API: a generated module for each group version, and the values they are made of."""
