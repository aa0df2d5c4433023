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
    names_in,
    terms_of,
    with_meanings,
)
from mptalg.core.model import Model
from mptalg.core.tree import Tree
from mptalg.errors import MptError, listing


def unorder(model: Model) -> Model:
    """The equivalent model without orders and bounds. θ gives way to `θ_rel`.

    θ and the names that were tied to it stay usable, as aliases for what they now equal.
    """
    constraints = model.constraints
    steps = [(name, ends) for name, ends in _eliminations(constraints) if ends != UNIT]
    require_distinct([*model.written_parameters, *(f"{x}_rel" for x, _ in steps)], "parameter")
    replaced: dict[str, Meaning] = {}

    def meaning(name: str) -> Meaning:
        return replaced.get(name, name)

    def restated(old: Meaning) -> Meaning:
        if replaced.keys().isdisjoint(names_in(old)):
            return old
        return Formula(tuple(composed(terms_of(old), meaning)))

    for name, ends in reversed(steps):
        low, high = (meaning(end) if isinstance(end, str) else end for end in ends)
        replaced[name] = Formula.of_choice(f"{name}_rel", high, low)
    for name, kept in constraints.equalities:
        if isinstance(kept, str) and kept in constraints.ranges:
            replaced[name] = meaning(kept)
    trees = tuple(Tree(tree.name, with_meanings(tree.nodes, meaning)) for tree in model.trees)
    equations = (*constraints.equalities, *constraints.definitions)
    relations = [Relation(x, "=", restated(old)) for x, old in equations if x not in replaced]
    aliases = {x: restated(old) for x, old in constraints.aliases.items()} | replaced
    formulas = {x: Formula(tuple(terms_of(new))) for x, new in aliases.items()}
    return Model(trees, model.labels, solve(relations).with_aliases(formulas))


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
