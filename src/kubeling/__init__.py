"""A whole Kubernetes cluster in one Python process."""
