"""The program with all its commands, which add themselves when they are imported."""

import importlib

from mptalg.cli.program import app

__all__ = ["app"]

# In the order of the help text.
for _family in (
    "models",
    "lattices",
    "formulas",
    "studies",
    "hierarchy",
    "planning",
    "claims",
    "exploring",
    "figures",
    "files",
):
    importlib.import_module(f"mptalg.cli.{_family}")
