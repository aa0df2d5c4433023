"""Operators that put models together: where, join, replace, extend, layer, and sets of trees."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import attrs

from mptalg.core import limits, polynomial
from mptalg.core.constraints import Constraints, Operand, Relation, solve
from mptalg.core.formula import Formula, Meaning, names_in
from mptalg.core.model import MAIN, Model, common_order, natural_labels
from mptalg.core.notation import meaning_text, number_text
from mptalg.core.tree import Equations, Fork, Leaf, Node, Nodes, Tree, equations_of, relabel
from mptalg.errors import Diagnostic, MptError, closest, listing, plural, suggestion


def where(model: Model, relations: Iterable[Relation]) -> Model:
    """The model with further constraints."""
    relations = list(relations)
    require_parameters(model, relations)
    return attrs.evolve(model, constraints=model.constraints.adding(relations))


def require_parameters(model: Model, relations: Iterable[Relation]) -> None:
    def remedy(name: str, side: Meaning) -> str | None:
        if name in model.labels:
            return f"`{name}` is a category"
        hint = suggestion(name, model.written_parameters, "parameters")
        if isinstance(side, Formula) and not closest(name, model.written_parameters):
            return f"{hint}; `substitute` brings in new ones"
        return hint

    known = set(model.known_parameters)
    unknown = {
        name: Diagnostic(f"the model has no parameter `{name}`", relation.span, remedy(name, side))
        for relation in relations
        for side in (relation.left, relation.right)
        for name in names_in(side)
        if name not in known
    }
    if unknown:
        raise MptError.of(list(unknown.values()))


def join(weight: Operand, first: Model, second: Model) -> Model:
    """`first` with probability `weight`, otherwise `second`."""
    return assemble([fork(weight), first, second])


def fork(weight: Operand) -> Fork:
    if not isinstance(weight, str) and not 0 <= weight <= 1:
        raise MptError(
            f"{number_text(weight)} is not a probability",
            help="a constant before `?` lies between 0 and 1",
        )
    return Fork(weight)


def assemble(items: Sequence[Node | Model]) -> Model:
    """Any number of joins at once: a tree in prefix order in which models stand for subtrees."""
    parts = [item for item in items if isinstance(item, Model)]
    limits.BRANCHES.check(sum(part.size for part in parts))
    nodes: list[Node] = []
    labels: list[str] = []
    loose: list[str] = []
    for item in items:
        if isinstance(item, Model):
            nodes += only_tree(item).nodes
            labels += item.labels
            continue
        nodes.append(item)
        if isinstance(item, Leaf):
            labels.append(item.category)
        elif isinstance(item, Equations):
            labels += [category for category, _ in item.rows]
            loose += [name for _, terms in item.rows for name in polynomial.names(terms)]
        elif isinstance(item.weight, str):
            loose.append(item.weight)
    tree = Tree(MAIN, tuple(nodes))
    return Model((tree,), tuple(dict.fromkeys(labels)), _united(parts, loose))


def forest(parts: Sequence[tuple[str, Model]]) -> Model:
    """A model with these named trees."""
    if not parts:
        raise MptError("a model needs at least one tree")
    require_distinct([name for name, _ in parts], "tree")
    models = [part for _, part in parts]
    limits.BRANCHES.check(sum(part.size for part in models))
    trees = tuple(Tree(name, only_tree(part).nodes) for name, part in parts)
    labels = tuple(dict.fromkeys(label for part in models for label in part.labels))
    return Model(trees, labels, _united(models))


def replace(model: Model, grafts: Sequence[tuple[str, Model]]) -> Model:
    """Every leaf of each named category becomes the given tree, all at once."""
    return graft(model, by_cell(model, grafts))


class _Scion(NamedTuple):
    nodes: Nodes
    labels: tuple[str, ...]


def graft(model: Model, grafts: Mapping[tuple[str, str], Model]) -> Model:
    """`replace`, with each category given as (tree, label)."""
    limits.BRANCHES.check(
        sum(
            count * (grafts[tree.name, label].size if (tree.name, label) in grafts else 1)
            for tree in model.trees
            for label, count in _leaf_counts(tree).items()
        )
    )
    parts = {id(part): part for part in grafts.values()}
    scions = {key: _Scion(only_tree(part).nodes, part.labels) for key, part in parts.items()}
    return _grafted(model, {cell: scions[id(x)] for cell, x in grafts.items()}, [*parts.values()])


def extend(model: Model, follower: Model) -> Model:
    """Every category X is followed by a copy of `follower` with categories X_Y."""
    nodes = only_tree(follower).nodes
    limits.BRANCHES.check(model.size * follower.size)

    def copy(x: str) -> _Scion:
        names = {y: f"{x}_{y}" for y in follower.labels}
        return _Scion(relabel(nodes, names.__getitem__), tuple(names.values()))

    copies = {x: copy(x) for x in model.labels}
    for labels in model.layout.values():
        require_distinct((new for x in labels for new in copies[x].labels), "category")
    return _grafted(model, {cell: copies[cell[1]] for cell in model.cells}, [follower])


def succession(parts: Sequence[Model]) -> Model:
    """Each tree extended by the next."""
    if not parts:
        raise MptError("there are no trees to extend")
    limits.DEPTH.check(len(parts))
    limits.BRANCHES.check(math.prod(part.size for part in parts))
    return functools.reduce(extend, parts)


def _grafted(
    model: Model, scions: Mapping[tuple[str, str], _Scion], parts: Sequence[Model]
) -> Model:
    def below(tree: Tree) -> Callable[[str], Nodes]:
        return lambda x: scion.nodes if (scion := scions.get((tree.name, x))) else (Leaf(x),)

    trees = tuple(Tree(tree.name, _grow(tree.nodes, below(tree))) for tree in model.trees)
    if all(part.labels == natural_labels(part.trees) for part in (model, *parts)):
        labels = natural_labels(trees)
    else:
        position = {label: i for i, label in enumerate(model.labels)}
        cells = sorted(model.cells, key=lambda cell: position[cell[1]])
        grown = (scions[cell].labels if cell in scions else cell[1:] for cell in cells)
        labels = tuple(dict.fromkeys(label for group in grown for label in group))
    # A change to one tree must not reorder the counts of another.
    touched = {tree for tree, _ in scions}
    untouched = [own for tree, own in model.layout.items() if tree not in touched]
    return Model(trees, common_order(labels, untouched) or labels, _united([model, *parts]))


def layer(model: Model, layers: int) -> Model:
    """Each tree extended by itself, to this many layers."""
    if layers < 1:
        raise MptError(f"a model needs at least 1 layer, not {layers}")
    limits.DEPTH.check(layers)
    limits.BRANCHES.check(sum(tree.size**layers for tree in model.trees))
    parts = []
    for tree in model.trees:
        layered = base = Model((tree,), model.layout[tree.name])
        for _ in range(layers - 1):
            # Both give the same binary tree, but a few large copies cost less than many small ones.
            layered = extend(base, layered) if tree.is_binary else extend(layered, base)
        parts.append((tree.name, layered))
    return attrs.evolve(forest(parts), constraints=model.constraints)


def only_tree(model: Model) -> Tree:
    if len(model.trees) != 1:
        raise MptError(
            f"a single tree is needed here, but this model has {plural(len(model.trees), 'tree')}",
            help="`pool` makes one tree of several",
        )
    return model.trees[0]


def by_cell(model: Model, rules: Iterable[tuple[str, Model]]) -> dict[tuple[str, str], Model]:
    """Rules about categories, spelt out for each tree."""
    cells: dict[tuple[str, str], Model] = {}
    for category, outcome in rules:
        for cell in model.find(category):
            if cell in cells:
                raise MptError(f"the category `{cell[1]}` is named twice", help="give it one rule")
            cells[cell] = outcome
    return cells


def require_distinct(names: Iterable[str], kind: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise MptError(
                f"the name `{name}` would stand for more than one {kind}",
                help="rename one of them first",
            )
        seen.add(name)


def double_roles(model: Model) -> set[str]:
    return set(model.labels).intersection(model.written_parameters)


def check_roles(model: Model, allowed: Collection[str]) -> None:
    """Refuse a name that is both a parameter and a category, unless it is meant to be."""
    if both := sorted(name for name in double_roles(model) if name not in allowed):
        raise MptError(
            f"{listing(both)} cannot be both a parameter and a category",
            help="rename one of the two",
        )


def _leaf_counts(tree: Tree) -> dict[str, int]:
    counts = dict.fromkeys(tree.labels, 0)
    for node in tree.nodes:
        if isinstance(node, Leaf):
            counts[node.category] += 1
        elif isinstance(node, Equations):
            for label, terms in node.rows:
                counts[label] += len(terms) or 1
    return counts


def _grow(nodes: Nodes, below: Callable[[str], Nodes]) -> Nodes:
    grown: list[Node] = []
    for node in nodes:
        if isinstance(node, Leaf):
            grown += below(node.category)
        elif isinstance(node, Equations):
            rows = (
                (label, polynomial.product([[term], [more]]))
                for category, terms in node.rows
                for label, further in equations_of(below(category)).items()
                for term in terms
                for more in further
            )
            # Listing the labels first keeps those of probability 0.
            empty = ((x, ()) for category, _ in node.rows for x in equations_of(below(category)))
            grown.append(Equations.of([*empty, *rows]))
        else:
            grown.append(node)
    return tuple(grown)


def _united(parts: Sequence[Model], loose: Iterable[str] = ()) -> Constraints:
    """The constraints of all parts, which must agree on every name that one ties or fixes."""
    distinct = list(dict.fromkeys(part.constraints for part in parts))
    aliases = {x: formula for part in parts for x, formula in part.constraints.aliases.items()}
    if not any(distinct):
        return Constraints(aliases=aliases)
    users: dict[str, set[Constraints]] = {name: {Constraints()} for name in loose}
    for part in parts:
        for name in part.written_parameters:
            users.setdefault(name, set()).add(part.constraints)
    for constraints in distinct:
        for name, meaning in constraints.bound_names.items():
            for other in users[name]:
                theirs = other.meaning(meaning) if isinstance(meaning, str) else meaning
                if other.meaning(name) != theirs:
                    value = meaning_text(meaning)
                    raise MptError(
                        f"one part has `{name} = {value}`, but another uses `{name}` without that",
                        help="constrain the whole after joining, "
                        "or rename the parameter in one part",
                    )
    relations = (relation for constraints in distinct for relation in constraints.relations())
    return solve(relations).with_aliases(aliases)
