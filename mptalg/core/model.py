"""A model: named trees, the order of their categories, and constraints on their parameters."""

from __future__ import annotations

import graphlib
import heapq
import itertools
import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import attrs

from mptalg.core import limits
from mptalg.core.constraints import Constraints
from mptalg.core.formula import with_meanings
from mptalg.core.polynomial import Polynomial
from mptalg.core.tree import Node, Tree, substitute
from mptalg.errors import MptError, listing, plural, suggestion

MAIN = "main"

Sizes: TypeAlias = float | Iterable[float] | Mapping[str, float]
"""One sample size for every tree, one for each in turn, or one for each by name."""


@attrs.frozen(slots=False, eq=False)
class Model:
    """The trees keep their parameters as written; `resolved` puts in what the names stand for."""

    trees: tuple[Tree, ...]
    labels: tuple[str, ...]
    """Every category label once. Each tree lists its categories in this order."""
    constraints: Constraints = attrs.field(factory=Constraints)
    name: str = "model"
    """For reports only: like `remarks`, it takes no part in equality."""
    remarks: tuple[str, ...] = ()
    """The comment beside each category, in a file whose categories have no labels."""
    file_order: tuple[tuple[str, str], ...] = ()
    """The cells as an .eqn file lists them, which a table without names may follow."""

    def __attrs_post_init__(self) -> None:
        if aliases := self.constraints.aliases:
            taken = set(self.written_parameters)
            kept = {
                x: f for x, f in aliases.items() if x not in taken and taken.issuperset(f.names)
            }
            object.__setattr__(self, "constraints", self.constraints.with_aliases(kept))
        limits.BRANCHES.check(self.size)
        limits.PARAMETERS.check(len(self.parameters))
        if self.constraints.definitions:
            limits.BRANCHES.check(sum(tree.size for tree in self.resolved))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._key() == other._key()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._key(), self.name, self.remarks, self.file_order)

    def _key(self) -> tuple[Any, ...]:
        return self.trees, self.labels, self.constraints

    @cached_property
    def size(self) -> int:
        """The number of branches."""
        return sum(tree.size for tree in self.trees)

    @cached_property
    def written_parameters(self) -> tuple[str, ...]:
        """All parameter names, also those that are not free or are only in a formula."""
        names = [name for tree in self.trees for name in tree.parameters]
        names += (name for _, formula in self.constraints.definitions for name in formula.names)
        return tuple(dict.fromkeys(names))

    @property
    def known_parameters(self) -> tuple[str, ...]:
        """The names that constraints may use and results report: also those before `unorder`."""
        return (*self.written_parameters, *self.constraints.aliases)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The free parameters, by first appearance."""
        meanings = map(self.constraints.meaning, self.written_parameters)
        names = [name for name in meanings if isinstance(name, str)]
        if self.constraints.definitions:
            names[:0] = (name for tree in self.resolved for name in tree.parameters)
        return tuple(dict.fromkeys(names))

    @cached_property
    def layout(self) -> Mapping[str, tuple[str, ...]]:
        """For each tree's name, its category labels in the order of counts."""
        position = {label: i for i, label in enumerate(self.labels)}
        return {t.name: tuple(sorted(t.labels, key=position.__getitem__)) for t in self.trees}

    @cached_property
    def cells(self) -> tuple[tuple[str, str], ...]:
        """The (tree, label) of each category, in the order of counts."""
        return tuple((tree, label) for tree, labels in self.layout.items() for label in labels)

    @property
    def categories(self) -> tuple[str, ...]:
        """Each category as `tree.label`, in the order of counts."""
        return tuple(f"{tree}.{label}" for tree, label in self.cells)

    @cached_property
    def resolved(self) -> tuple[Tree, ...]:
        """The trees in terms of free parameters and constants."""
        if self.constraints.definitions:
            meaning = self.constraints.meaning
            return tuple(Tree(t.name, with_meanings(t.nodes, meaning)) for t in self.trees)
        if not (ties := dict(self.constraints.equalities)):
            return self.trees
        return tuple(
            Tree(t.name, substitute(t.nodes, lambda x: ties.get(x, x))) for t in self.trees
        )

    @cached_property
    def equations(self) -> tuple[Polynomial, ...]:
        """Each category's probability in terms of free parameters, in the order of counts."""
        return tuple(t.equations[label] for t in self.resolved for label in self.layout[t.name])

    @property
    def unique_labels(self) -> tuple[str, ...]:
        """A label for each category, with its tree's name if several trees have it."""
        uses = Counter(label for _, label in self.cells)
        return tuple(f"{tree}_{label}" if uses[label] > 1 else label for tree, label in self.cells)

    def find(self, category: str) -> list[tuple[str, str]]:
        """The cells that a bare label or a `tree.label` means."""
        if found := self.spellings.get(category):
            if len({label for _, label in found}) > 1:
                raise MptError(
                    f"`{category}` is both a label and a category of tree",
                    help="rename one of them",
                )
            return found
        raise MptError(
            f"the model has no category `{category}`",
            help=suggestion(
                category, self.categories if "." in category else self.labels, "categories"
            ),
        )

    @cached_property
    def spellings(self) -> Mapping[str, list[tuple[str, str]]]:
        spellings: dict[str, list[tuple[str, str]]] = {}
        for tree, label in self.cells:
            for spelling in label, f"{tree}.{label}":
                spellings.setdefault(spelling, []).append((tree, label))
        return spellings

    def sizes(self, n: Sizes) -> tuple[float, ...]:
        """One checked sample size for each tree. Whole numbers come back as ints."""
        names = list(self.layout)
        given: list[Any]
        n = by_name(n)
        if isinstance(n, Mapping):
            for name in n.keys() - self.layout.keys():
                raise MptError(
                    f"the model has no tree `{name}`", help=suggestion(str(name), names, "trees")
                )
            if missing := [name for name in names if name not in n]:
                raise MptError(f"no sample size is given for {listing(missing)}")
            given = [n[name] for name in names]
        else:
            given = list(n) if isinstance(n, Iterable) and not isinstance(n, str) else [n]
        if len(given) == 1:
            given *= len(names)
        if len(given) != len(names):
            raise MptError(
                f"{plural(len(given), 'sample size')} for {plural(len(names), 'tree')}",
                help=f"give one size for all trees, or one each for {listing(names)}",
            )
        for name, size in zip(names, given):
            if (
                isinstance(size, bool)
                or not isinstance(size, numbers.Real)
                or size < 0
                or size != size
            ):
                shown = repr(size) if isinstance(size, str) else size
                raise MptError(
                    f"the sample size of `{name}` must be a number from 0 up, not {shown}"
                )
            limits.SAMPLE_SIZE.check(size)  # type: ignore[arg-type]
        return tuple(int(size) if size == int(size) else float(size) for size in given)

    def whole_sizes(self, n: Sizes) -> tuple[int, ...]:
        """Sample sizes for whatever counts or draws data sets."""
        sizes = self.sizes(n)
        for name, size in zip(self.layout, sizes):
            if size != int(size):
                raise MptError(f"the sample size of `{name}` must be a whole number, not {size}")
        return tuple(map(int, sizes))


def natural_labels(trees: Iterable[Tree]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(label for tree in trees for label in tree.labels))


def common_order(labels: Sequence[str], orders: Sequence[Sequence[str]]) -> tuple[str, ...] | None:
    """The labels, moved as little as it takes to agree with each order; None if those conflict."""
    if not orders:
        return tuple(labels)
    position, sorter = (
        {label: k for k, label in enumerate(labels)},
        graphlib.TopologicalSorter[int](),
    )
    for k in position.values():
        sorter.add(k)
    for first, second in (pair for order in orders for pair in itertools.pairwise(order)):
        sorter.add(position[second], position[first])
    try:
        sorter.prepare()
    except graphlib.CycleError:
        return None
    ready: list[int] = []
    merged = []
    while sorter.is_active():
        for k in sorter.get_ready():
            heapq.heappush(ready, k)
        sorter.done(k := heapq.heappop(ready))
        merged.append(labels[k])
    return tuple(merged)


def by_name(values: Any) -> Any:
    """A labelled pandas Series as a dict, so that it is never read by position."""
    labelled = hasattr(values, "items") and all(isinstance(key, str) for key, _ in values.items())
    return dict(values.items()) if labelled else values


def model_of(trees: Sequence[Tree], constraints: Constraints | None = None) -> Model:
    """A model whose categories go by first appearance."""
    return Model(tuple(trees), natural_labels(trees), constraints or Constraints())


def single(nodes: Iterable[Node], constraints: Constraints | None = None) -> Model:
    return model_of([Tree(MAIN, tuple(nodes))], constraints)
