"""The node agent: what a kubelet does, for many nodes at once, over a container runtime."""

from kubeling.agent.agent import Agent
from kubeling.agent.scripts import ScriptError, Scripts

__all__ = ["Agent", "ScriptError", "Scripts"]
