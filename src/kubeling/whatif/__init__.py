"""Questions about a cluster, answered by running it: scenarios, explanations and reports."""
