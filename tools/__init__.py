"""Tools for working on kubeling. None is part of the package."""
