"""The program with its commands, which add themselves when they are imported."""

import copy
import importlib

import typer

from mptalg.cli.program import app

# In the order of the help text. A command that is not listed works too, but loads every family.
FAMILIES = {
    "models": ("check", "fia", "nml"),
    "lattices": ("lattice",),
    "formulas": ("explain",),
    "studies": ("fit", "compare", "test"),
    "hierarchy": ("traits",),
    "planning": ("simulate", "power", "recovery"),
    "claims": ("verify",),
    "exploring": ("enumerate", "survey", "search"),
    "figures": ("draw", "plot"),
    "files": ("convert", "fmt", "examples", "counts"),
}


def program(first_word: str = "") -> typer.Typer:
    """With the command of this name alone, which starts sooner, or else with all."""
    homes = [family for family, names in FAMILIES.items() if first_word in names]
    modules = [importlib.import_module(f"mptalg.cli.{x}").__name__ for x in homes or FAMILIES]
    chosen = copy.copy(app)
    chosen.registered_commands = [
        command
        for module in modules
        for command in app.registered_commands
        if command.callback.__module__ == module and (not homes or command.name == first_word)
    ]
    return chosen
