"""The benchmark: the same work on kubeling and on upstream, and work that only kubeling does in one process."""
