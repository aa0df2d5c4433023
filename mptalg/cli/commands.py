"""The program with its commands, which add themselves when they are imported."""

import copy
import importlib

import typer

from mptalg.cli.program import app

# In the order of the help text.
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
    homes = {name: family for family, names in FAMILIES.items() for name in names}
    wanted = [first_word] if first_word in homes else list(homes)
    for name in wanted:
        importlib.import_module(f"mptalg.cli.{homes[name]}")
    commands = {command.name: command for command in app.registered_commands}
    chosen = copy.copy(app)
    chosen.registered_commands = [commands[name] for name in wanted]
    return chosen
