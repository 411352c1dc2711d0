"""How every part talks to a cluster: the `Client` protocol, its HTTP implementation and kubeconfig files."""
