"""Rewrite rules that split a design into smaller ones, from Wu, Myung and Batchelder (2010).

They keep both C_FIA and C_NML. Nothing with `method="direct"` passes through here.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeAlias

from mptalg.algebra.design import Design, unlabelled
from mptalg.algebra.recover import recovered
from mptalg.core.constraints import connected
from mptalg.core.residues import GenericPoint
from mptalg.core.tree import Fork, Leaf, Node, Nodes, Tree, relabel, subtree_ends

Joins: TypeAlias = list[Fork | Design]
"""Forks and the parts that they join, in prefix order."""


class Split(NamedTuple):
    """The independent parts of a design, and the rules that led to them."""

    parts: list[Design]
    merged: list[tuple[str, list[list[str]]]]
    """A tree's name, and its groups of categories that became one."""
    extended: list[tuple[str, int]]
    """A tree's name, and the number of trees that follow one another in it."""
    repeated: list[tuple[Tree, int]]
    """A tree of a part, and the number of its copies."""


def independent_parts(design: Design) -> list[Design]:
    """Designs without common parameters, whose complexities add up."""
    return split(design).parts


def split(design: Design) -> Split:
    found, samples = Split([], [], [], []), dict[Nodes, list[float]]()
    for tree, size in design.trees:
        nodes, merged = _merge_proportional(recovered(tree))
        factors = list(_factors(without_idle_forks(nodes)))
        if merged:
            found.merged.append((tree.name, merged))
        if len(factors) > 1:
            found.extended.append((tree.name, len(factors)))
        for factor in factors:
            # Equal trees are one larger sample. With the product rule this is Proposition 8.
            samples.setdefault(unlabelled(factor), []).append(size)
    trees = [(Tree(str(k), nodes), sum(sizes)) for k, (nodes, sizes) in enumerate(samples.items())]
    found.repeated.extend(
        (tree, len(sizes))
        for (tree, _), sizes in zip(trees, samples.values())
        if len(sizes) > 1 and tree.parameters
    )
    constraints = design.model.constraints
    links: list[list[int | str]] = [[k, *tree.parameters] for k, (tree, _) in enumerate(trees)]
    parts = [
        [trees[k] for k in members if isinstance(k, int) and trees[k][0].parameters]
        for members in connected([*links, *constraints.order])
    ]
    found.parts.extend(Design.of_trees(part, constraints) for part in parts if part)
    return found


def is_saturated(tree: Tree) -> bool:
    """Whether each leaf has its own category and each fork its own parameter."""
    return tree.is_binary and len(tree.labels) == tree.size == len(tree.parameters) + 1


def proportional_labels(tree: Tree) -> dict[str, str]:
    """For each label that can occur, the first one whose probability is a constant multiple."""
    here = GenericPoint(tree.equations.values())
    there, first = here.elsewhere(), dict[int, str]()
    return {
        label: first.setdefault(here.value(p) * pow(other, -1, here.prime) % here.prime, label)
        for label, p in tree.equations.items()
        if (other := there.value(p))
    }


def _merge_proportional(tree: Tree) -> tuple[Nodes, list[list[str]]]:
    """Categories in a constant ratio tell nothing apart (the equality case of Proposition 3)."""
    if is_saturated(tree):
        return tree.nodes, []
    merged = proportional_labels(tree)
    groups = connected([first, label] for label, first in merged.items() if label != first)
    if not groups:
        return tree.nodes, []
    return relabel(tree.nodes, lambda label: merged.get(label, label)), groups


def without_idle_forks(nodes: Nodes) -> Nodes:
    """`p ? X : X` is X."""
    kept: list[Node] = []
    for node in nodes:
        kept.append(node)
        while (
            len(kept) > 2
            and isinstance(kept[-3], Fork)
            and isinstance(node, Leaf)
            and kept[-2] == node
        ):
            kept[-3:] = [node]
    return tuple(kept)


def _factors(nodes: Nodes) -> Iterator[Nodes]:
    """The trees A, B, ... of `extend(A, B)`, which are like separate samples (Proposition 7)."""
    while found := _extension(nodes):
        nodes, last = found
        yield last
    yield nodes


def _extension(nodes: Nodes) -> tuple[Nodes, Nodes] | None:
    if not all(isinstance(node, Fork | Leaf) for node in nodes):
        return None
    ends = subtree_ends(nodes)
    leaves = (len(nodes) + 1) // 2
    spine = next(i for i, node in enumerate(nodes) if isinstance(node, Leaf))
    for start in range(spine - 1, 0, -1):
        length = ends[start] - start
        if leaves % ((length + 1) // 2):
            continue
        follower = unlabelled(nodes[start : ends[start]])
        leader: list[Node] = []
        copies: dict[Nodes, str] = {}
        i = 0
        while i < len(nodes):
            if ends[i] - i > length:
                leader.append(nodes[i])
                i += 1
            elif unlabelled(copy := nodes[i : ends[i]]) == follower:
                leader.append(Leaf(copies.setdefault(copy, str(len(copies)))))
                i = ends[i]
            else:
                break
        else:
            # Different copies must not share a category.
            if _label_count(nodes) == len(copies) * _label_count(follower):
                return tuple(leader), follower
    return None


def _label_count(nodes: Nodes) -> int:
    return len({node for node in nodes if isinstance(node, Leaf)})


def as_joins(design: Design) -> Joins | None:
    """A single tree as joins of parts that have nothing in common (Proposition 4), if it is one."""
    if len(design.sizes) > 1:
        return None
    nodes, constraints = design.model.trees[0].nodes, design.model.constraints
    # Ordered parameters must stay together, so they count as one name.
    alias = {name: members[0] for members in connected(constraints.order) for name in members}

    def names(node: Node) -> list[Hashable]:
        if isinstance(node, Fork):
            return [alias.get(node.weight, node.weight)] if isinstance(node.weight, str) else []
        tree = Tree("", (node,))
        return [*map(Leaf, tree.labels), *(alias.get(name, name) for name in tree.parameters)]

    used = [names(node) for node in nodes]
    uses = Counter(name for here in used for name in here)
    last = {name: i for i, here in enumerate(used) for name in here}
    ends = subtree_ends(nodes)
    reach = [max((last[name] for name in here), default=0) for here in used]
    for i in reversed(range(len(nodes))):
        if isinstance(nodes[i], Fork):
            reach[i] = max(reach[i], reach[i + 1], reach[ends[i + 1]])
    joins: Joins = []
    i = 0
    while i < len(nodes):
        node = nodes[i]
        if (
            isinstance(node, Fork)
            and all(uses[name] == 1 and name not in constraints.ranges for name in used[i])
            and reach[i + 1] < ends[i + 1]
        ):
            joins.append(node)
            i += 1
        elif i == 0:
            return None
        else:
            joins.append(design.with_trees([(nodes[i : ends[i]], design.sizes[0])]))
            i = ends[i]
    return joins


def multinomial_categories(design: Design) -> int | None:
    """J, if the design is one unconstrained tree with J leaves, categories and J−1 parameters."""
    tree, *others = design.model.trees
    return tree.size if not others and not design.model.constraints and is_saturated(tree) else None
