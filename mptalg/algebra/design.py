"""A model with sample sizes, cut down to what its complexity depends on."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property

import attrs

from mptalg.core.constraints import Constraints
from mptalg.core.model import Model, model_of
from mptalg.core.polynomial import Polynomial
from mptalg.core.tree import Nodes, Tree, prune, relabel, substitute


@attrs.frozen(slots=False)
class Design:
    """No ties or fixed values, no impossible categories, and a positive size for every tree."""

    model: Model
    sizes: tuple[float, ...]

    @classmethod
    def of(cls, model: Model, sizes: Sequence[float]) -> Design:
        kept = [(tree, size) for tree, size in zip(model.resolved, sizes) if size]
        pruned = [(prune(tree.nodes), tree, size) for tree, size in kept]
        return cls.of_trees(
            [
                (t if len(nodes) == len(t.nodes) and t.is_binary else Tree(t.name, nodes), size)
                for nodes, t, size in pruned
            ],
            model.constraints,
        )

    @classmethod
    def of_trees(cls, trees: Sequence[tuple[Tree, float]], constraints: Constraints) -> Design:
        names = {name for tree, _ in trees for name in tree.parameters}
        model = model_of([tree for tree, _ in trees], constraints.on(names))
        return cls(model, tuple(size for _, size in trees))

    def with_trees(self, trees: Iterable[tuple[Nodes, float]]) -> Design:
        named = [(Tree(str(k), nodes), size) for k, (nodes, size) in enumerate(trees)]
        return Design.of_trees(named, self.model.constraints)

    @property
    def trees(self) -> list[tuple[Tree, float]]:
        return list(zip(self.model.trees, self.sizes))

    @property
    def parameters(self) -> tuple[str, ...]:
        return self.model.parameters

    @property
    def equations(self) -> tuple[Polynomial, ...]:
        return self.model.equations

    @property
    def cell_sizes(self) -> list[float]:
        """For each category, the size of its tree."""
        return [size for tree, size in self.trees for _ in tree.labels]

    @cached_property
    def shape(self) -> Hashable:
        """Equal for designs that differ only in their names."""
        number = {name: str(s) for s, name in enumerate(self.parameters)}
        trees = (unlabelled(substitute(t.nodes, number.__getitem__)) for t in self.model.trees)
        relations = frozenset(self.model.constraints.renamed(number.__getitem__))
        return tuple(trees), self.sizes, relations


def alike(parts: Sequence[Design]) -> list[list[Design]]:
    """Groups that differ only in their names, and so need to be computed only once."""
    groups: dict[Hashable, list[Design]] = {}
    for part in parts:
        groups.setdefault(part.shape if len(parts) > 1 else None, []).append(part)
    return list(groups.values())


def unlabelled(nodes: Nodes) -> Nodes:
    """The nodes with their categories numbered by first appearance."""
    numbers: dict[str, str] = {}
    return relabel(nodes, lambda label: numbers.setdefault(label, str(len(numbers))))
