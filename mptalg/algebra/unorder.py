"""Order constraints as reparameterisations, after Knapp and Batchelder (2004).

A parameter θ whose only direct constraints are L < θ < U equals xU + (1−x)L for a free x, which is
again a tree. That removes θ from the order and leaves L < U.
"""

from __future__ import annotations

from collections.abc import Iterator

from mptalg.algebra.compose import require_distinct
from mptalg.core.constraints import UNIT, Constraints, Operand, Relation, solve
from mptalg.core.formula import (
    Formula,
    Meaning,
    composed,
    meaning_of,
    names_in,
    terms_of,
    with_meanings,
)
from mptalg.core.model import Model
from mptalg.core.tree import Tree
from mptalg.errors import MptError, listing


def unorder(model: Model) -> Model:
    """The equivalent model without orders and bounds. θ gives way to `θ_rel`.

    A name that was tied to θ, or whose formula uses it, gets a formula in the new parameters.
    """
    constraints, replaced = model.constraints, _replacements(model)

    def meaning(name: str) -> Meaning:
        return replaced.get(name, name)

    trees = tuple(Tree(tree.name, with_meanings(tree.nodes, meaning)) for tree in model.trees)
    relations = [
        Relation(name, "=", old)
        if replaced.keys().isdisjoint(names_in(old))
        else Relation(name, "=", meaning_of(composed(terms_of(old), meaning)))
        for name, old in (*constraints.equalities, *constraints.definitions)
        if name not in replaced
    ]
    return Model(trees, model.labels, solve(relations))


def orders_as_formulas(model: Model) -> Model:
    """As `unorder`, but θ keeps its place in the trees, with a formula in the new parameters."""
    if not (replaced := _replacements(model)):
        return model
    kept = [relation for relation in model.constraints.relations() if relation.sign == "="]
    formulas = [Relation(name, "=", formula) for name, formula in replaced.items()]
    return Model(model.trees, model.labels, solve([*kept, *formulas]), model.name)


def _replacements(model: Model) -> dict[str, Meaning]:
    steps = [(name, ends) for name, ends in _eliminations(model.constraints) if ends != UNIT]
    require_distinct([*model.written_parameters, *(f"{x}_rel" for x, _ in steps)], "parameter")
    replaced: dict[str, Meaning] = {}
    for name, ends in reversed(steps):
        low, high = (replaced.get(end, end) if isinstance(end, str) else end for end in ends)
        replaced[name] = Formula.of_choice(f"{name}_rel", high, low)
    return replaced


def _eliminations(constraints: Constraints) -> Iterator[tuple[str, tuple[Operand, Operand]]]:
    """Each constrained parameter with the two things that it lies between."""
    ranges = constraints.ranges
    under: dict[str, set[str]] = {name: set() for name in ranges}
    for name, lower in constraints.below.items():
        under[name] = set(lower).union(*(under[other] for other in lower))
    while under:
        for name in under:
            over = {other for other in under if name in under[other]}
            lows: list[Operand] = [*under[name].difference(*(under[x] for x in under[name]))]
            highs: list[Operand] = [x for x in over if not under[x] & over]
            for side, (covers, neighbours) in enumerate([(lows, under[name]), (highs, over)]):
                if all(ranges[x][side] != ranges[name][side] for x in neighbours):
                    covers.append(ranges[name][side])
            if len(lows) == len(highs) == 1:
                break
        else:
            raise MptError(
                f"no model without order constraints is known for the order on {listing(under)}",
                help="mptalg fits and measures the ordered model as it is",
            )
        yield name, (lows[0], highs[0])
        under = {other: lower - {name} for other, lower in under.items() if other != name}
