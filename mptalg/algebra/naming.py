"""Operators on categories and names: merge, split, choose, rename, pool and conditions."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

from mptalg.algebra.compose import assemble, by_cell, fork, graft, require_distinct
from mptalg.core import limits
from mptalg.core.constraints import Operand, solve
from mptalg.core.model import MAIN, Model, Sizes, single
from mptalg.core.notation import number_text
from mptalg.core.polynomial import Rational
from mptalg.core.tree import Fork, Leaf, Node, Tree, relabel, substitute
from mptalg.errors import MptError, plural, suggestion

_Arm = TypeVar("_Arm", bound=Node | Model)


def merge(model: Model, rules: Iterable[tuple[Sequence[str], str]]) -> Model:
    """Combine each list of categories into the one named with it."""
    rules = list(rules)
    if not all(sources for sources, _ in rules):
        raise MptError("there are no categories to merge")
    require_distinct([target for _, target in rules], "category")
    leaves = {target: single([Leaf(target)]) for _, target in rules}
    cells = by_cell(model, [(x, leaves[target]) for sources, target in rules for x in sources])
    for (tree, _), leaf in cells.items():
        target = (tree, leaf.labels[0])
        if target not in cells and target in model.spellings.get(target[1], ()):
            raise MptError(
                f"the category `{target[1]}` exists already",
                help=f"list `{target[1]}` among those to merge, or choose a new name",
            )
    return graft(model, cells)


def split(model: Model, category: str, count: int) -> Model:
    """The category X becomes this many equally likely categories X_1, X_2, ..."""
    if count < 1:
        raise MptError(f"a category splits into at least 1 part, not {count}")
    limits.BRANCHES.check(count)
    cells = model.find(category)
    labels = [f"{cells[0][1]}_{k}" for k in range(1, count + 1)]
    for tree, _ in cells:
        require_distinct([*model.layout[tree], *labels], "category")
    parts = single(_lottery([1] * count, [(Leaf(label),) for label in labels]))
    return graft(model, dict.fromkeys(cells, parts))


def choose(weights: str | Sequence[Operand], outcomes: Sequence[Model]) -> Model:
    """One of k outcomes: by `g_1 ? first : g_2 ? second : ...`, or by k constants that sum to 1."""
    if not outcomes:
        raise MptError("there is nothing to choose from")
    if isinstance(weights, str):
        limits.PARAMETERS.check(len(outcomes) - 1)
        forks = [Fork(f"{weights}_{k}") for k in range(1, len(outcomes))]
        return assemble([*(x for pair in zip(forks, outcomes) for x in pair), outcomes[-1]])
    constants = [weight for weight in weights if not isinstance(weight, str)]
    if len(constants) < len(weights):
        raise MptError(
            "the probabilities in a list must all be constants",
            help="`choose(g, ...)` makes the parameters `g_1`, `g_2` and so on",
        )
    if len(constants) != len(outcomes):
        counts = plural(len(constants), "probability", "probabilities")
        raise MptError(f"{counts} for {plural(len(outcomes), 'outcome')}")
    for constant in constants:
        fork(constant)
    if (total := sum(constants)) != 1:
        raise MptError(
            f"the probabilities sum to {number_text(total)}, not to 1",
            help="if decimals are rounded, write them as fractions, such as 1/3",
        )
    return assemble(_lottery(constants, [[outcome] for outcome in outcomes]))


def saturated(model: Model) -> Model:
    """The model with the same trees and categories that can give them any probabilities."""
    trees = []
    for k, (name, labels) in enumerate(model.layout.items(), 1):
        forks = (Fork(f"p{k}_{j}") for j in range(1, len(labels)))
        nodes = [x for pair in zip(forks, map(Leaf, labels)) for x in pair]
        trees.append(Tree(name, (*nodes, Leaf(labels[-1]))))
    return Model(tuple(trees), model.labels, name="saturated")


def pool(model: Model, n: Sizes) -> Model:
    """One tree that enters tree k with probability N_k/N. Repeated labels get their tree's name."""
    sizes = model.sizes(n)
    if not any(sizes):
        raise MptError("pooling needs at least one sample size above 0")
    new = dict(zip(model.cells, model.unique_labels))
    require_distinct(new.values(), "category")

    def pooled(tree: Tree) -> Sequence[Node]:
        return relabel(tree.nodes, lambda label: new[tree.name, label])

    nodes = _lottery([Fraction(str(size)) for size in sizes], [pooled(t) for t in model.trees])
    return Model((Tree(MAIN, tuple(nodes)),), tuple(new.values()), model.constraints)


def _lottery(weights: Sequence[Rational], arms: Sequence[Sequence[_Arm]]) -> list[_Arm | Fork]:
    """A balanced tree of constants that picks each arm in proportion to its weight."""
    sums = [0, *itertools.accumulate(weights)]
    constant = functools.cache(lambda part, whole: Fork(Fraction(part, whole or 1)))
    nodes: list[_Arm | Fork] = []
    pending = [(0, len(arms))]
    while pending:
        start, end = pending.pop()
        if end - start == 1:
            nodes += arms[start]
        else:
            middle = (start + end) // 2
            nodes.append(constant(sums[middle] - sums[start], sums[end] - sums[start]))
            pending += (middle, end), (start, middle)
    return nodes


def _shared(model: Model, share: Sequence[str], vary: Sequence[str] | None) -> set[str]:
    """The parameters that all conditions have in common."""
    if share and vary is not None:
        raise MptError("give `share` or `vary`, not both", help="each implies the other")
    known = set(model.known_parameters)
    for name in vary or share:
        if name not in known:
            raise MptError(
                f"the model has no parameter `{name}` to {'vary' if vary else 'share'}",
                help=suggestion(name, model.written_parameters, "parameters"),
            )
    ingredients = model.constraints.ingredients
    listed = {x for name in vary or share for x in ingredients(name)}
    if vary is None:
        return listed
    # What is tied to a varying parameter, or computed from one, varies with it.
    bound = {*model.constraints.bound_names, *model.constraints.aliases}
    return {x for x in known - listed if x not in bound or listed.isdisjoint(ingredients(x))}


def conditions(
    model: Model, names: Sequence[str], share: Sequence[str] = (), vary: Sequence[str] | None = None
) -> Model:
    """A copy of the model for each condition. Trees and unshared parameters get its suffix."""
    if not names:
        raise MptError("there are no conditions")
    require_distinct(names, "condition")
    limits.BRANCHES.check(model.size * len(names))
    shared = _shared(model, share, vary)
    own = [name for name in model.written_parameters if name not in shared]
    limits.PARAMETERS.check(sum(name not in shared for name in model.parameters) * len(names))
    kept = [name for name in model.written_parameters if name in shared]
    require_distinct(kept + [f"{name}_{suffix}" for suffix in names for name in own], "parameter")

    def naming(suffix: str) -> Callable[[str], str]:
        return lambda name: name if name in shared else f"{name}_{suffix}"

    trees = [
        Tree(f"{tree.name}_{suffix}", substitute(tree.nodes, naming(suffix)))
        for suffix in names
        for tree in model.trees
    ]
    require_distinct([tree.name for tree in trees], "tree")
    relations = [r for suffix in names for r in model.constraints.renamed(naming(suffix))]
    aliases = {
        name: formula
        for suffix in names
        for name, formula in model.constraints.renamed_aliases(naming(suffix)).items()
    }
    return Model(tuple(trees), model.labels, solve(relations).with_aliases(aliases))


def rename(model: Model, rules: Iterable[tuple[str, str]]) -> Model:
    """New names for parameters, categories or trees, all at once."""
    rules = list(rules)
    require_distinct([old for old, _ in rules], "new name")
    kinds = {
        "parameter": set(model.written_parameters),
        "category": model.spellings.keys(),
        "tree": model.layout.keys(),
    }
    changes: dict[str, dict[str, str]] = {kind: {} for kind in kinds}
    for old, new in rules:
        meant = [kind for kind, known in kinds.items() if old in known]
        meant = meant or (["parameter"] if old in model.constraints.aliases else [])
        if not meant:
            known = [*model.written_parameters, *model.labels, *model.layout]
            raise MptError(f"the model has no `{old}`", help=suggestion(old, known, "names"))
        if len(meant) > 1:
            tree = model.find(old)[0][0] if "category" in meant else None
            raise MptError(
                f"`{old}` could mean the {' or the '.join(meant)}",
                help=f"rename the category first, as `{tree}.{old}`" if tree else None,
            )
        changes[meant[0]][old] = new
    cells = by_cell(model, [(old, single([Leaf(new)])) for old, new in changes["category"].items()])
    for tree, labels in model.layout.items():
        renamed = (cells[tree, x].labels[0] if (tree, x) in cells else x for x in labels)
        require_distinct(renamed, "category")
    return _renamed(graft(model, cells), changes["parameter"], changes["tree"])


def _renamed(model: Model, parameters: Mapping[str, str], trees: Mapping[str, str]) -> Model:
    def parameter(name: str) -> str:
        return parameters.get(name, name)

    require_distinct(map(parameter, model.written_parameters), "parameter")
    new = [Tree(trees.get(t.name, t.name), substitute(t.nodes, parameter)) for t in model.trees]
    require_distinct([tree.name for tree in new], "tree")
    constraints = solve(model.constraints.renamed(parameter))
    aliases = model.constraints.renamed_aliases(parameter)
    return Model(tuple(new), model.labels, constraints.with_aliases(aliases))
