"""The neighbours of a model, for a local search: tie, untie, swap, move and prune."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from mptalg.algebra.canonical import parameter_name
from mptalg.algebra.compose import where
from mptalg.algebra.enumeration import flipped
from mptalg.core.constraints import Relation
from mptalg.core.model import Model
from mptalg.core.tree import Fork, Node, Nodes, Tree, subtree_ends
from mptalg.errors import MptError


def with_trees(model: Model, trees: Sequence[Tree]) -> Model:
    """These trees, with the model's orders and bounds on the parameters that they still have."""
    names = {name for tree in trees for name in tree.parameters}
    return Model(tuple(trees), model.labels, model.constraints.on(names), model.name)


def neighbours(model: Model) -> Iterator[Model]:
    """Models with the same categories. The model has binary trees and no ties or fixed values."""
    for first, second in itertools.combinations(model.parameters, 2):
        for base in model, _flipped(model, second):
            try:
                tied = base and where(base, [Relation(second, "=", first)])
            except MptError:
                continue
            if tied:
                yield with_trees(tied, tied.resolved)
    taken = {*model.parameters, *model.labels}
    fresh = next(name for s in itertools.count() if (name := parameter_name(s)) not in taken)
    uses = Counter(node for tree in model.trees for node in tree.nodes)
    for k, tree in enumerate(model.trees):
        for nodes in _rearranged(tree.nodes, uses, Fork(fresh)):
            if len((changed := Tree(tree.name, nodes)).labels) == len(tree.labels):
                yield with_trees(model, [*model.trees[:k], changed, *model.trees[k + 1 :]])


def _flipped(model: Model, name: str) -> Model | None:
    """θ and 1−θ exchanged, so that a tie can mean θ = 1 − θ′."""
    if name in model.constraints.ranges:
        return None
    trees = [Tree(tree.name, flipped(tree.nodes, [name])) for tree in model.trees]
    return with_trees(model, trees)


def _exchanged(nodes: Nodes, first: slice, second: slice) -> Nodes:
    return (
        nodes[: first.start]
        + nodes[second]
        + nodes[first.stop : second.start]
        + nodes[first]
        + nodes[second.stop :]
    )


def _rearranged(nodes: Nodes, uses: Counter[Node], fresh: Fork) -> Iterator[Nodes]:
    ends = subtree_ends(nodes)
    for i, j in itertools.combinations(range(1, len(nodes)), 2):
        if ends[i] <= j:
            yield _exchanged(nodes, slice(i, ends[i]), slice(j, ends[j]))
    for i, node in enumerate(nodes):
        if not isinstance(node, Fork):
            continue
        if uses[node] > 1 or not isinstance(node.weight, str):
            yield (*nodes[:i], fresh, *nodes[i + 1 :])
        arms = nodes[i + 1 : ends[i + 1]], nodes[ends[i + 1] : ends[i]]
        for kept, cut in arms, arms[::-1]:
            yield (pruned := nodes[:i] + kept + nodes[ends[i] :])
            for j, end in enumerate(subtree_ends(pruned)):
                yield (*pruned[:j], node, *cut, *pruned[j:end], *pruned[end:])
