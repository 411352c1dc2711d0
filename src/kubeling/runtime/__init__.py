"""What controllers are made of: informers, indexes, work queues and `@controller`."""
