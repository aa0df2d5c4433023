"""Find the binary tree behind a set of equations, whatever the order of their factors."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import attrs

from mptalg.core.constraints import connected
from mptalg.core.polynomial import Rational
from mptalg.core.residues import GenericPoint
from mptalg.core.tree import Equations, Fork, Leaf, Node, Nodes, Tree

# Steps spent on deciding which way branches such as u(1−u) go at one fork.
_SEARCH_STEPS = 20_000


@attrs.define
class _Branch:
    category: str
    constant: Rational
    powers: dict[str, tuple[int, int]]
    """What is left of the branch below the current fork."""
    value: int
    """The residue of the whole branch without its constant."""


def recovered(tree: Tree) -> Tree:
    """The tree, with its equations written as forks wherever they form a binary tree."""
    if tree.is_binary:
        return tree
    nodes: list[Node] = []
    for node in tree.nodes:
        nodes += (isinstance(node, Equations) and _binary_tree(node)) or [node]
    return Tree(tree.name, tuple(nodes))


def _binary_tree(equations: Equations) -> Nodes | None:
    point = GenericPoint(terms for _, terms in equations.rows)
    # Branches share their few kinds of factor, which spares the garbage collector.
    entry = functools.cache(lambda factor: (factor[0], factor[1:]))
    branches = [
        _Branch(category, c, dict(map(entry, factors)), point.term((1, factors)))
        for category, terms in equations.rows
        for c, factors in terms or [(0, ())]
    ]
    nodes: list[Node] = []
    # Each entry is the branches of one subtree, and the residue of the path's parameters.
    pending = [(branches, 1)]
    while pending:
        branches, path = pending.pop()
        if len(branches) == 1:
            nodes.append(Leaf(branches[0].category))
        elif found := _by_parameter(branches, path, point):
            name, yes, no = found
            nodes.append(Fork(name))
            pending += [
                (no, path * (1 - point[name]) % point.prime),
                (yes, path * point[name] % point.prime),
            ]
        elif shares := _by_constant(branches, path, point):
            weight, yes, no = shares
            nodes.append(Fork(weight))
            pending += [(no, path), (yes, path)]
        else:
            return None
    return tuple(nodes)


def _total(branches: Sequence[_Branch], point: GenericPoint) -> int:
    return sum(point.residue(branch.constant) * branch.value for branch in branches) % point.prime


def _by_parameter(
    branches: list[_Branch], path: int, point: GenericPoint
) -> tuple[str, list[_Branch], list[_Branch]] | None:
    """A parameter that all branches have, and the branches under θ and under 1−θ."""
    for name in list(min(branches, key=lambda branch: len(branch.powers)).powers):
        if not all(name in branch.powers for branch in branches):
            continue
        yes = [branch for branch in branches if not branch.powers[name][1]]
        no = [branch for branch in branches if not branch.powers[name][0]]
        either = [branch for branch in branches if all(branch.powers[name])]
        shares = _shares(
            either, yes, name, (path * point[name] - _total(yes, point)) % point.prime, point
        )
        if shares is None:
            continue
        for branch, share in zip(either, shares):
            for side, c in (yes, share), (no, branch.constant - share):
                if c:
                    side.append(attrs.evolve(branch, constant=c, powers=dict(branch.powers)))
        for side, (down_yes, down_no) in (yes, (1, 0)), (no, (0, 1)):
            for branch in side:
                a, b = branch.powers[name]
                if a + b > 1:
                    branch.powers[name] = (a - down_yes, b - down_no)
                else:
                    del branch.powers[name]
        return name, yes, no
    return None


def _shares(
    either: Sequence[_Branch], yes: Sequence[_Branch], name: str, missing: int, point: GenericPoint
) -> list[Rational] | None:
    """How much of each branch with both θ and 1−θ lies under θ, so that that side sums to 1.

    Like terms are searched together, lowest power of 1−θ first. Floating-point values at points
    where θ is near 1 prune the search; the residues decide.
    """
    if not either:
        return None if missing else []
    like: dict[int, list[int]] = {}
    for i in sorted(range(len(either)), key=lambda i: either[i].powers[name][1]):
        like.setdefault(either[i].value, []).append(i)
    groups = list(like.values())
    others = sorted({x for branch in (*either, *yes) for x in branch.powers})
    probes = [
        {x: 0.1 + 0.8 * (0.618 * (k + 1) * (i + 1) % 1) for i, x in enumerate(others)}
        | {name: theta}
        for k, theta in enumerate((0.99, 0.9, 0.9, 0.6, 0.6))
    ]
    values = [[_numeric(either[group[0]], probe) for probe in probes] for group in groups]
    room = [[0.0] * len(probes)]
    for group, row in zip(reversed(groups), reversed(values)):
        whole = float(sum(either[i].constant for i in group))
        room.append([left + whole * value for left, value in zip(room[-1], row)])
    room.reverse()
    need = [p[name] - sum(float(b.constant) * _numeric(b, p) for b in yes) for p in probes]
    stack: list[tuple[tuple[Rational, ...], list[float], int]] = [((), need, missing)]
    for _ in range(_SEARCH_STEPS):
        if not stack:
            break
        chosen, need, missing = stack.pop()
        k = len(chosen)
        if not all(-1e-12 <= x <= most + 1e-12 for x, most in zip(need, room[k])):
            continue
        if k < len(groups):
            for amount in _amounts([either[i].constant for i in groups[k]]):
                left = [x - float(amount) * value for x, value in zip(need, values[k])]
                exact = (missing - point.residue(amount) * either[groups[k][0]].value) % point.prime
                stack.append(((*chosen, amount), left, exact))
        elif not missing:
            shares: list[Rational] = [0] * len(either)
            for group, amount in zip(groups, chosen):
                for i in group:
                    shares[i] = min(amount, either[i].constant)
                    amount -= shares[i]
            return shares
    return None


def _amounts(constants: Sequence[Rational]) -> list[Rational]:
    """The totals that like terms can give to one side: some of them, or whole multiples."""
    sums: set[Rational] = {0, *(sum(constants[: k + 1]) for k in range(len(constants)))}
    return sorted(sums.union(range(min(int(sum(constants)), 1000) + 1)))


def _numeric(branch: _Branch, probe: Mapping[str, float]) -> float:
    return math.prod(probe[x] ** a * (1 - probe[x]) ** b for x, (a, b) in branch.powers.items())


def _by_constant(
    branches: list[_Branch], path: int, point: GenericPoint
) -> tuple[Fraction, list[_Branch], list[_Branch]] | None:
    """Some of the branches that sum to a constant, and the others, each scaled to sum to 1."""
    for chosen in _candidate_groups(branches):
        yes = [branch for i, branch in enumerate(branches) if i in chosen]
        no = [branch for i, branch in enumerate(branches) if i not in chosen]
        # If their sum is constant, it is its value where every parameter is 1.
        weight = Fraction(sum(b.constant for b in yes if not any(n for _, n in b.powers.values())))
        if no and _total(yes, point) == point.residue(weight) * path % point.prime:
            for side, share in (yes, weight), (no, 1 - weight):
                for branch in side:
                    branch.constant = branch.constant / share if share else Fraction(1, len(side))
            return weight, yes, no
    return None


def _candidate_groups(branches: Sequence[_Branch]) -> Iterator[set[int]]:
    links: list[list[int | str]] = [[i, *branch.powers] for i, branch in enumerate(branches)]
    classes = connected(links)
    # Taking half of many independent classes keeps the tree shallow.
    first = classes[: len(classes) // 2] if len(classes) > 8 else classes[:1]
    yield {i for members in first for i in members if isinstance(i, int)}
    for name in dict.fromkeys(x for branch in branches for x in branch.powers):
        yield {i for i, branch in enumerate(branches) if name in branch.powers}
    for constant in dict.fromkeys(branch.constant for branch in branches):
        yield {i for i, branch in enumerate(branches) if branch.constant == constant}
