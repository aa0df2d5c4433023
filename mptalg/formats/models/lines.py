"""What the formats that list equations have in common."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mptalg.algebra.recover import recovered
from mptalg.core import limits, polynomial
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.core.tree import Tree, equations_of
from mptalg.errors import (
    Diagnostic,
    MptError,
    Source,
)
from mptalg.language.formulas import (
    Contribution,
    checked_equations,
)

MOST_ERRORS = 10
"""More would scroll the first, which is the likeliest cause, off the screen."""


class Written(NamedTuple):
    """A model in some format."""

    lines: Sequence[str]
    restrictions: Sequence[str] = ()
    notes: Sequence[str] = ()


def checked_trees(source: Source, trees: Mapping[str, Sequence[Contribution]]) -> tuple[Tree, ...]:
    if not trees:
        raise MptError(f"`{source.name}` has no equations")
    terms = [term for lines in trees.values() for line in lines for term in line.terms]
    limits.BRANCHES.check(len(terms))
    limits.PARAMETERS.check(len(parameters := polynomial.names(terms)))
    checked, errors = [], []
    for name, lines in trees.items():
        try:
            checked.append(Tree(name, (checked_equations(lines, f"tree `{name}`", parameters),)))
        except MptError as error:
            errors.append(error)
            if len(errors) == MOST_ERRORS:
                break
    raise_all(errors)
    return tuple(map(recovered, checked))


def raise_all(errors: Sequence[MptError]) -> None:
    diagnostics: list[Diagnostic] = [d for error in errors for d in error.diagnostics]
    if diagnostics:
        raise MptError.of(diagnostics[:MOST_ERRORS])


def equations_by_cell(model: Model) -> Iterator[tuple[str, str, Polynomial]]:
    """MPTinR rebuilds the tree from the order of the factors, and goes wrong in any other."""
    for tree in model.trees:
        equations = equations_of(tree.nodes, as_paths=True)
        for label in model.layout[tree.name]:
            yield tree.name, label, equations[label]
