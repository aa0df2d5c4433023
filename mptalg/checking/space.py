"""How the cases of a property are put together from the choices of a stage."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction

import attrs

from mptalg.algebra import compose
from mptalg.algebra.enumeration import flipped
from mptalg.checking import features
from mptalg.checking.cases import (
    LEAST_LEAVES,
    Case,
    Choices,
    Hints,
    Pair,
    Request,
    Sharing,
    Variable,
)
from mptalg.checking.features import Family
from mptalg.checking.random_trees import fresh_parameters, own_names
from mptalg.core.model import MAIN, Model
from mptalg.core.tree import Fork, Leaf, Nodes, Tree
from mptalg.errors import MptError


@attrs.frozen(slots=False, eq=False)
class Space:
    """`avoid` has the names that the cases must not use."""

    variables: Sequence[Variable]
    avoid: Collection[str] = ()
    hints: Hints = attrs.field(factory=Hints)
    _names: dict[tuple[int, int], tuple[list[str], list[str]]] = attrs.field(
        factory=dict, init=False
    )

    @functools.cached_property
    def trees(self) -> list[Variable]:
        """The variables that have leaves."""
        return [variable for variable in self.variables if variable.has_leaves]

    @property
    def has_several_trees(self) -> bool:
        return len(self.trees) > 1 or any(variable.keys for variable in self.trees)

    def cases(self, choices: Choices) -> Iterator[Case]:
        return self._completions(choices, Case({}), 0)

    def _completions(self, choices: Choices, case: Case, k: int) -> Iterator[Case]:
        if k == len(self.variables):
            if choices.accepts(case):
                yield case
            return
        try:
            for longer in self._extensions(choices, case, k):
                yield from self._completions(choices, longer, k + 1)
        except MptError as error:
            if choices.accepts(case):
                yield case._replace(obstacle=error)

    def _extensions(self, choices: Choices, case: Case, k: int) -> Iterator[Case]:
        variable = self.variables[k]
        name, origin = variable.name, variable.origin
        if variable.kind == "integer" and variable.keys:
            keys = dict.fromkeys(variable.keys(case.values))
            for numbers in itertools.product(*(choices.numbers(variable.values) for _ in keys)):
                yield case.bound(name, Family(dict(zip(keys, map(Fraction, numbers)))))
        elif variable.kind == "integer":
            yield from (case.bound(name, Fraction(x)) for x in choices.numbers(variable.values))
        elif variable.has_leaves:
            yield from self._with_trees(choices, case, k)
        elif origin is None:
            unused = (x for x in fresh_parameters(self.avoid) if x not in case.values.values())
            yield case.bound(name, next(unused))
        elif variable.kind == "point":
            model = origin.model(case.values)
            for point in choices.points(model):
                yield case.bound(name, point)
        else:
            model = origin.model(case.values)
            names = model.parameters if variable.kind == "parameter" else features.categories(model)
            taken = [case.values.get(x.name) for x in self._drawn_from(origin.text, variable.kind)]
            for member in choices.members([x for x in names if x not in taken]):
                both = (
                    choices.orientations(case, member) if variable.kind == "parameter" else [case]
                )
                yield from (oriented.bound(name, member) for oriented in both)

    def _drawn_from(self, text: str, kind: str) -> list[Variable]:
        return [x for x in self.variables if x.kind == kind and x.origin and x.origin.text == text]

    def _with_trees(self, choices: Choices, case: Case, k: int) -> Iterator[Case]:
        variable = self.variables[k]
        further = [x for x in self.variables[k + 1 :] if x.has_leaves]
        later = sum(_least(x) for x in further if not x.keys) if further else None
        if variable.keys is None:
            for grown, value in self._values(choices, case, variable, later):
                yield grown.bound(variable.name, value)
            return
        keys = list(dict.fromkeys(variable.keys(case.values)))

        def members(case: Case, done: tuple[Model, ...]) -> Iterator[Case]:
            if not (left := len(keys) - len(done)):
                yield case.bound(variable.name, Family(dict(zip(keys, done))))
                return
            needed = later if left == 1 else (later or 0) + (left - 1) * _least(variable)
            for grown, tree in self._values(choices, case, variable, needed):
                yield from members(grown, (*done, tree))

        yield from members(case, ())

    def _values(
        self, choices: Choices, case: Case, variable: Variable, later: int | None
    ) -> Iterator[tuple[Case, Model]]:
        request, labels = self._request(case, variable, later)
        if request.partner and (nodes := choices.relative(request)):
            tree = Tree(MAIN, nodes)
            sized = request._replace(case=_counted(case, variable, tree.size))
            yield from self._named(choices, sized, tree, [tree.labels])
            return
        for size in choices.sizes(request):
            sized = request._replace(case=_counted(case, variable, size))
            if variable.kind == "model":
                for split in choices.splits(size):
                    yield from self._models(choices, sized, split, ())
                continue
            for nodes in choices.shapes(size, request):
                orders = choices.orders(labels) if labels else None
                yield from self._named(choices, sized, Tree(MAIN, nodes), orders)

    def _request(
        self, case: Case, variable: Variable, later: int | None
    ) -> tuple[Request, Sequence[str]]:
        """Also the labels that the tree must have, if any."""
        name, nested = variable.name, self.hints.nested
        needed = max(len(self._drawn_from(name, "category")), 2)
        request = Request(variable, case, _least(variable), later, needed)
        request = request._replace(identified=name in self.hints.identified)
        labels: Sequence[str] = ()
        for other, tree in case.trees:
            if (name, other) in nested or (other, name) in nested:
                labels = tree.labels
                request = request._replace(
                    partner=tree.trees[0],
                    within_partner=(name, other) in nested,
                    around_partner=(other, name) in nested,
                )
        if variable.origin:
            model = variable.origin.model(case.values)
            compose.only_tree(model)
            if set(labels) != set(model.labels):
                request = request._replace(partner=None)
            labels = model.labels
        if labels:
            request = request._replace(categories=len(labels), exactly=True)
        return request._replace(least=max(request.least, request.categories)), labels

    def _models(
        self, choices: Choices, request: Request, split: Sequence[int], done: tuple[Model, ...]
    ) -> Iterator[tuple[Case, Model]]:
        if len(done) == len(split):
            named = [(f"t{k + 1}", tree) for k, tree in enumerate(done)]
            whole = compose.forest(named) if len(done) > 1 else done[0]
            yield from ((request.case, model) for model in choices.constrained(whole))
            return
        for nodes in choices.shapes(split[len(done)], request._replace(categories=2)):
            for case, tree in self._named(choices, request, Tree(MAIN, nodes), None):
                yield from self._models(choices, request._replace(case=case), split, (*done, tree))

    def _named(
        self,
        choices: Choices,
        request: Request,
        tree: Tree,
        orders: Iterable[Sequence[str]] | None,
    ) -> Iterator[tuple[Case, Model]]:
        """The tree with fresh names, and with those of earlier trees. `orders` has its labels."""
        case, variable, hints = request.case, request.variable, self.hints
        own_parameters, own_labels = self._fresh_names(len(case.trees), len(tree.nodes))
        free = self._shareable(request, hints.own_parameters, lambda x: x.parameters)
        if orders is None:
            # The trees of one model keep their categories apart.
            apart = {
                *hints.own_labels,
                frozenset([variable.name] if variable.kind == "model" else []),
            }
            earlier = self._shareable(request, apart, lambda x: x.labels)
            sharings = choices.sharings(tree.labels, earlier, flips=False)
            orders = (_renamed(tree.labels, own_labels, shared) for shared in sharings)
        for labels in orders:
            leaves = {old: Leaf(new) for old, new in zip(tree.labels, labels)}
            for shared in choices.sharings(tree.parameters, free, flips=True):
                names = _renamed(tree.parameters, own_parameters, shared)
                forks: dict[object, Fork] = dict(zip(tree.parameters, map(Fork, names)))
                nodes: Nodes = tuple(
                    forks.get(x.weight, x) if isinstance(x, Fork) else leaves[x.category]
                    for x in tree.nodes
                    if isinstance(x, Fork | Leaf)
                )
                if flips := [name for name, flip in shared.values() if flip]:
                    nodes = flipped(nodes, flips)
                made = Tree(MAIN, nodes)
                model = Model((made,), made.labels)
                yield case._replace(trees=(*case.trees, (variable.name, model))), model

    def _shareable(
        self, request: Request, apart: Collection[Pair], names: Callable[[Model], Sequence[str]]
    ) -> list[str]:
        own, trees = request.variable.name, request.case.trees
        barred = {x for other, t in trees if frozenset([own, other]) in apart for x in names(t)}
        return list(dict.fromkeys(x for _, t in trees for x in names(t) if x not in barred))

    def _fresh_names(self, index: int, count: int) -> tuple[list[str], list[str]]:
        if (index, count) not in self._names:
            names = own_names(index, self.avoid)
            parameters, labels = (
                itertools.islice(x, count) for x in (names.parameters(), names.labels())
            )
            self._names[index, count] = list(parameters), list(labels)
        return self._names[index, count]


def _least(variable: Variable) -> int:
    return variable.values[0] if variable.values else LEAST_LEAVES


def _counted(case: Case, variable: Variable, leaves: int) -> Case:
    return case._replace(
        leaves=case.leaves + leaves,
        largest=max(case.largest, leaves),
        largest_plain=case.largest_plain if variable.values else max(case.largest_plain, leaves),
    )


def _renamed(own: Sequence[str], fresh: Sequence[str], shared: Sharing) -> list[str]:
    unused = iter(fresh)
    return [shared[name][0] if name in shared else next(unused) for name in own]
