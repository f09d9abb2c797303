"""The rows of all.py, a section to a module. A row is a function under `@feature` that returns a `Case`."""

from importlib import import_module

from features.cases import FEATURES

__all__ = ["FEATURES"]

for section in "fits", "geometry", "outputs", "results", "tools", "real", "commands":
    import_module(f"features.{section}")
