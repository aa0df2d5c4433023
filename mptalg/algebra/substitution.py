"""Parameters as polynomials in others, which may be new."""

from __future__ import annotations

import graphlib
from collections.abc import Iterable, Mapping

import attrs

from mptalg.algebra.compose import require_distinct
from mptalg.core.constraints import Relation
from mptalg.core.formula import Formula, Meaning, meaning_of
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.errors import MptError, listing, suggestion


def substitute(model: Model, rules: Iterable[tuple[str, Polynomial]]) -> Model:
    """Each named parameter becomes its polynomial, in which new names are new parameters."""
    rules, known = list(rules), set(model.known_parameters)
    require_distinct([name for name, _ in rules], "formula")
    relations = []
    for name, terms in rules:
        meaning = meaning_of(terms)
        if isinstance(meaning, str) and meaning not in known:
            # Only a formula can bring in a name.
            meaning = Formula(((1, ((meaning, 1, 0),)),))
        relations.append(Relation(name, "=", meaning))
    known.update(x for r in relations if isinstance(r.right, Formula) for x in r.right.names)
    for name in (name for name, _ in rules if name not in known):
        raise MptError(
            f"the model has no parameter `{name}`",
            help=suggestion(name, model.written_parameters, "parameters"),
        )
    _require_no_circle({r.left: r.right for r in relations})
    return attrs.evolve(model, constraints=model.constraints.adding(relations))


def _require_no_circle(rules: Mapping[Meaning, Meaning]) -> None:
    """As relations, `a -> b, b -> a` would tie what is meant to be swapped."""
    names = {old: [new] for old, new in rules.items() if isinstance(new, str) and new != old}
    try:
        graphlib.TopologicalSorter(names).prepare()
    except graphlib.CycleError as error:
        raise MptError(
            f"{listing(sorted(error.args[1][1:]))} would be defined in terms of one another",
            help="`rename` swaps names, and `where` ties them",
        ) from None
