"""Order constraints as reparameterisations, after Knapp and Batchelder (2004).

A parameter θ whose only direct constraints are L < θ < U equals xU + (1−x)L for a free x, which is
again a tree. That removes θ from the order and leaves L < U.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from mptalg.algebra.compose import require_distinct
from mptalg.core import limits, polynomial
from mptalg.core.constraints import UNIT, Constraints, Operand
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.core.tree import Equations, Fork, Node, Nodes, Tree, substitute, subtree_ends
from mptalg.errors import MptError, listing


def unorder(model: Model) -> Model:
    """The equivalent model without orders and bounds. θ is replaced by `θ_rel`."""
    constraints = model.constraints
    ordered = constraints.ranges

    def meaning(name: str) -> Operand:
        return constraints.meaning(name) if constraints.meaning(name) in ordered else name

    trees = [Tree(tree.name, substitute(tree.nodes, meaning)) for tree in model.trees]
    steps = [step for step in _eliminations(constraints) if step[1:] != UNIT]
    fresh = [f"{name}_rel" for name, _, _ in steps]
    require_distinct([*model.written_parameters, *fresh], "parameter")
    for new, (name, low, high) in zip(fresh, steps):
        trees = [Tree(t.name, _between(t.nodes, name, new, low, high)) for t in trees]
        limits.BRANCHES.check(sum(tree.size for tree in trees))
    kept = tuple(pair for pair in constraints.equalities if pair[1] not in ordered)
    return Model(tuple(trees), model.labels, Constraints(kept))


def _eliminations(constraints: Constraints) -> Iterator[tuple[str, Operand, Operand]]:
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
        yield name, lows[0], highs[0]
        under = {other: lower - {name} for other, lower in under.items() if other != name}


def _between(nodes: Nodes, name: str, new: str, low: Operand, high: Operand) -> Nodes:
    ends = subtree_ends(nodes)
    built: dict[int, Nodes] = {}
    for i in reversed(range(len(nodes))):
        node = nodes[i]
        if not isinstance(node, Fork):
            built[i] = (_in_equations(node, name, new, low, high),)
            continue
        yes, no = built.pop(i + 1), built.pop(ends[i + 1])
        if node.weight == name:
            limits.BRANCHES.check(len(yes) + len(no) >> 1)
            built[i] = (Fork(new), *_choice(high, yes, no), *_choice(low, yes, no))
        else:
            built[i] = (node, *yes, *no)
    return built[0]


def _choice(weight: Operand, yes: Nodes, no: Nodes) -> Nodes:
    return yes if weight == 1 else no if weight == 0 else (Fork(weight), *yes, *no)


def _in_equations(node: Node, name: str, new: str, low: Operand, high: Operand) -> Node:
    if not isinstance(node, Equations):
        return node

    def side(end: Operand, yes: bool) -> Polynomial:
        if isinstance(end, Fraction):
            return polynomial.constant(end if yes else 1 - end)
        return polynomial.variable(end) if yes else polynomial.complement(end)

    theta, rest = (
        [
            *polynomial.product([side(new, True), side(high, yes)]),
            *polynomial.product([side(new, False), side(low, yes)]),
        ]
        for yes in (True, False)
    )

    def expanded(terms: Polynomial) -> Iterator[polynomial.Term]:
        for c, factors in terms:
            parts: list[Polynomial] = [[(c, tuple(f for f in factors if f[0] != name))]]
            for other, yes, no in factors:
                parts += [theta] * yes + [rest] * no if other == name else []
            yield from polynomial.product(parts)

    return Equations.of((category, list(expanded(terms))) for category, terms in node.rows)
