"""Container runtimes: what the agent asks to run containers, and the two that answer."""
