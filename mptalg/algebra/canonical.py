"""One representative for all trees that differ by renaming, and by swapping θ with 1−θ."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.algebra.recover import recovered
from mptalg.core.model import Model, model_of
from mptalg.core.tree import Fork, Leaf, Node, Nodes, Tree, subtree_ends
from mptalg.errors import LimitError, MptError

_MOST_TIES = 20_000


def parameter_name(index: int) -> str:
    return string.ascii_lowercase[index % 26] + str(index // 26 or "")


def canonical(model: Model, keep_labels: bool = False) -> Model:
    """Parameters become a, b, ... and, unless they are kept, each tree's categories 1, 2, ..."""
    if model.constraints.ranges:
        raise MptError(
            "a model with orders or bounds has no canonical form", help="`unorder` removes them"
        )
    trees = [recovered(tree) for tree in model.resolved]
    if not all(tree.is_binary for tree in trees):
        raise MptError("only binary trees have a canonical form, and these equations are not one")
    forms = canonical_nodes([tree.nodes for tree in trees], keep_labels)
    if keep_labels:
        return Model(tuple(Tree(t.name, nodes) for t, nodes in zip(trees, forms)), model.labels)
    names = ["main"] if len(forms) == 1 else [f"t{k + 1}" for k in range(len(forms))]
    return model_of([Tree(name, nodes) for name, nodes in zip(names, forms)])


class _Reading(NamedTuple):
    """One way to go on writing the trees in prefix order."""

    pending: tuple[int, ...]
    parameters: dict[str, tuple[int, bool]]
    """The number of each parameter met so far, and whether it is flipped."""
    labels: dict[str, int]


def canonical_nodes(trees: Sequence[Nodes], keep_labels: bool) -> tuple[Nodes, ...]:
    """The least prefix string over all flips. Only flips that look alike are tried both ways."""
    uses = Counter(node for nodes in trees for node in nodes if isinstance(node, Fork))
    readings = [_Reading((), {}, {})]
    forms = []
    for nodes in trees:
        ends = subtree_ends(nodes)
        look, private = _looks(nodes, ends, uses, keep_labels)
        readings = [_Reading((0,), reading.parameters, {}) for reading in readings]
        form: list[Node] = []
        for _ in nodes:
            steps = [
                step
                for reading in readings
                for step in _steps(reading, nodes, ends, look, private, keep_labels)
            ]
            least = min(token for token, _ in steps)
            readings = [reading for token, reading in steps if token == least]
            if len(readings) > _MOST_TIES:
                raise LimitError(
                    f"this is past the limit of {_MOST_TIES:,} symmetries in a canonical form"
                )
            kind, value = least
            if kind == 0:
                form.append(Leaf(value if isinstance(value, str) else str(value + 1)))
            else:
                form.append(Fork(parameter_name(int(value)) if kind == 1 else Fraction(value)))
        forms.append(tuple(form))
    return tuple(forms)


def _looks(
    nodes: Nodes, ends: Sequence[int], uses: Counter[Fork], keep_labels: bool
) -> tuple[list[int], list[bool]]:
    """For each subtree a rank that no flip or renaming changes, and whether it shares no name."""
    leaves = Counter(node for node in nodes if isinstance(node, Leaf))
    heights = [0] * len(nodes)
    private = [True] * len(nodes)
    for i in reversed(range(len(nodes))):
        node = nodes[i]
        if isinstance(node, Fork):
            arms = i + 1, ends[i + 1]
            heights[i] = 1 + max(heights[k] for k in arms)
            private[i] = (
                uses[node] == 1 and isinstance(node.weight, str) and all(private[k] for k in arms)
            )
        elif isinstance(node, Leaf):
            private[i] = leaves[node] == 1
    levels: dict[int, list[int]] = {}
    for i, height in enumerate(heights):
        levels.setdefault(height, []).append(i)
    look, count = [0] * len(nodes), 0
    for height in sorted(levels):
        keys: list[tuple[Hashable, ...]] = []
        for i in levels[height]:
            node = nodes[i]
            if isinstance(node, Leaf):
                keys.append((node.category if keep_labels else leaves[node],))
            elif isinstance(node, Fork):
                arms = look[i + 1], look[ends[i + 1]]
                keys.append(
                    (max(arms), min(arms), uses[node] if isinstance(node.weight, str) else 0)
                )
        rank = {key: count + k for k, key in enumerate(sorted(set(keys)))}
        count += len(rank)
        for i, key in zip(levels[height], keys):
            look[i] = rank[key]
    return look, private


def _steps(
    reading: _Reading,
    nodes: Nodes,
    ends: Sequence[int],
    look: Sequence[int],
    private: Sequence[bool],
    keep_labels: bool,
) -> list[tuple[tuple[int, int | str | Fraction], _Reading]]:
    pending, parameters, labels = reading
    i, pending = pending[-1], pending[:-1]
    node = nodes[i]
    if isinstance(node, Leaf):
        if not keep_labels and node.category not in labels:
            labels = {**labels, node.category: len(labels)}
        return [
            (
                (0, node.category if keep_labels else labels[node.category]),
                _Reading(pending, parameters, labels),
            )
        ]
    assert isinstance(node, Fork)
    yes, no, weight = i + 1, ends[i + 1], node.weight
    flips = [look[yes] > look[no]] if look[yes] != look[no] or private[i] else [False, True]
    steps: list[tuple[tuple[int, int | str | Fraction], _Reading]] = []
    for flip in (
        [parameters[weight][1]] if isinstance(weight, str) and weight in parameters else flips
    ):
        after = (*pending, yes, no) if flip else (*pending, no, yes)
        if isinstance(weight, str):
            known = (
                parameters
                if weight in parameters
                else {**parameters, weight: (len(parameters), flip)}
            )
            steps.append(((1, known[weight][0]), _Reading(after, known, labels)))
        else:
            steps.append(((2, 1 - weight if flip else weight), _Reading(after, parameters, labels)))
    return steps
