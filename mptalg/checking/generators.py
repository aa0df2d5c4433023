"""Hypothesis strategies for trees, models and the compound cases of the propositions.

Every case meets its preconditions by construction, and every draw shrinks towards fewer leaves,
fresh names and simple numbers.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from mptalg.algebra import compose, naming
from mptalg.core.constraints import Relation
from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.symbolic.inversion import unproven
from mptalg.symbolic.rank import generic_rank

_PARAMETERS, _LABELS = "abcdefgh", "XYZWVUTS"
_CONSTANTS = tuple(map(Fraction, ("1/2", "1/3", "3/4", "1/10")))


@attrs.frozen
class Style:
    """The options of `mptalg.strategies.trees`."""

    min_leaves: int = 2
    max_leaves: int = 6
    tied: bool = True
    repeated: bool = True
    constants: bool = False
    identified: bool = False

    def __attrs_post_init__(self) -> None:
        if (
            not (isinstance(self.min_leaves, int) and isinstance(self.max_leaves, int))
            or not 2 <= self.min_leaves <= self.max_leaves <= 200
        ):
            raise InvalidArgument(
                "need 2 <= min_leaves <= max_leaves <= 200, "
                f"not {self.min_leaves!r} and {self.max_leaves!r}"
            )


class Names(NamedTuple):
    """Where a tree's new names come from."""

    parameter_suffix: str = ""
    label_suffix: str = ""
    avoid: Collection[str] = ()

    def stream(self, letters: str, suffix: str) -> Iterator[str]:
        names = (f"{x}{suffix}{f'_{k}' * (k > 1)}" for k in itertools.count(1) for x in letters)
        return (name for name in names if name not in self.avoid)


def own_names(index: int, avoid: Collection[str] = ()) -> Names:
    """Names that no other index has."""
    suffix = str(index + 1) if index else ""
    return Names(suffix, suffix, avoid)


def _pick(draw: st.DrawFn, options: Sequence[str]) -> str:
    return options[draw(st.integers(0, len(options) - 1))]


def _sometimes(draw: st.DrawFn, times: int, out_of: int) -> bool:
    return draw(st.integers(1, out_of)) > out_of - times


def is_identified(model: Model) -> bool:
    """Proved so; a model that only a search would show to be identified does not count."""
    return not generic_rank(model.equations, model.parameters).trade_offs and not unproven(model)


@st.composite
def trees(draw: st.DrawFn, style: Style, names: Names = Names(), min_categories: int = 2) -> Model:  # noqa: B008
    # The larger of two draws makes small trees rare, while both still shrink to the smallest.
    size = st.integers(max(style.min_leaves, min_categories), max(style.max_leaves, min_categories))
    pending = [max(draw(size), draw(size))]
    fresh, labels = (
        names.stream(_PARAMETERS, names.parameter_suffix),
        names.stream(_LABELS, names.label_suffix),
    )
    nodes: list[Node] = []
    parameters: list[str] = []
    while pending:
        leaves = pending.pop()
        if leaves == 1:
            nodes.append(Leaf(next(labels)))
            continue
        left = draw(st.integers(1, leaves - 1))
        pending += (leaves - left, left)
        if parameters and style.constants and _sometimes(draw, 1, 5):
            nodes.append(Fork(draw(st.sampled_from(_CONSTANTS))))
        elif parameters and style.tied and _sometimes(draw, 2, 5):
            nodes.append(Fork(_pick(draw, parameters)))
        else:
            parameters.append(next(fresh))
            nodes.append(Fork(parameters[-1]))
    # With one leaf for each category the tree is identified, and each merge can keep it so.
    tree = single(nodes)
    for label in tree.labels[1:] if style.repeated else ():
        if len(tree.labels) > min_categories and _sometimes(draw, 1 + style.identified, 4):
            target = _pick(draw, tree.labels[: tree.labels.index(label)])
            merged = naming.merge(tree, [([target, label], target)])
            tree = merged if not style.identified or is_identified(merged) else tree
    tidy = names.stream(_LABELS, names.label_suffix)
    return naming.rename(tree, zip(tree.labels, tidy))


@st.composite
def models(draw: st.DrawFn, style: Style, min_trees: int, max_trees: int) -> Model:
    if not 1 <= min_trees <= max_trees:
        raise InvalidArgument(
            f"need 1 <= min_trees <= max_trees, not {min_trees!r} and {max_trees!r}"
        )
    parts = []
    for k in range(draw(st.integers(min_trees, max_trees))):
        shared = style.tied and draw(st.booleans())
        parts.append(
            (
                f"t{k + 1}",
                draw(trees(style, Names("" if shared else own_names(k).parameter_suffix))),
            )
        )
    return compose.forest(parts)


@st.composite
def pairs(draw: st.DrawFn, style: Style, shared_parameters: bool) -> tuple[Model, Model]:
    suffix = "" if shared_parameters and draw(st.booleans()) else "2"
    return draw(trees(style)), draw(trees(style, Names(suffix, "2")))


@st.composite
def grafts(
    draw: st.DrawFn, style: Style, max_grafts: int, shared_parameters: bool
) -> tuple[Model, dict[str, Model]]:
    if max_grafts < 1:
        raise InvalidArgument(f"need max_grafts >= 1, not {max_grafts!r}")
    base = draw(trees(style))
    scions = [
        draw(
            trees(
                style,
                Names("" if shared_parameters and draw(st.booleans()) else str(k + 2), str(k + 2)),
            )
        )
        for k in range(draw(st.integers(1, max_grafts)))
    ]
    labels = draw(st.permutations(base.labels))[: draw(st.integers(1, len(base.labels)))]
    return base, {
        label: scions[draw(st.integers(0, len(scions) - 1)) if k >= len(scions) else k]
        for k, label in enumerate(labels)
    }


@st.composite
def merges(draw: st.DrawFn, style: Style) -> tuple[Model, tuple[str, ...]]:
    tree = draw(trees(style, min_categories=3))
    labels = draw(st.permutations(tree.labels))
    chosen = tuple(labels[: draw(st.integers(2, len(labels) - 1))])
    if not style.identified:
        return tree, chosen
    # Splitting a category by a parameter that the tree has already can always be undone.
    weight = _pick(draw, tree.parameters)
    halves = (f"{labels[0]}_1", f"{labels[0]}_2")
    for candidate in chosen, *itertools.combinations(labels, 2):
        if is_identified(naming.merge(tree, [(candidate, candidate[0])])):
            return tree, candidate
    return compose.replace(tree, [(labels[0], single([Fork(weight), *map(Leaf, halves)]))]), halves


@st.composite
def orders(draw: st.DrawFn, model: Model, bounds: bool) -> Model:
    if model.constraints.ranges:
        raise InvalidArgument("the model has orders or bounds already")
    # Edges follow one permutation and bounds keep 1/2 inside, so nothing can contradict.
    names = draw(st.permutations(model.parameters))
    relations = [
        Relation(low, "<", high)
        for low, high in itertools.combinations(names, 2)
        if _sometimes(draw, 2, 5)
    ]
    for name in names if bounds else ():
        if _sometimes(draw, 1, 4):
            limit = Fraction(draw(st.sampled_from((1, 2, 3, 4, 6, 7, 8, 9))), 10)
            relations.append(
                Relation(limit, "<", name) if limit < 0.5 else Relation(name, "<", limit)
            )
    return compose.where(model, relations)


@st.composite
def points(draw: st.DrawFn, model: Model) -> dict[str, Fraction]:
    constraints, point = model.constraints, dict[str, Fraction]()
    for name in dict.fromkeys((*constraints.below, *model.parameters)):
        low, high = constraints.ranges.get(name, (Fraction(0), Fraction(1)))
        low = max([low, *(point[other] for other in constraints.below.get(name, ()))])
        denominator = draw(st.integers(2, 13))
        point[name] = low + (high - low) * Fraction(
            draw(st.integers(1, denominator - 1)), denominator
        )
    return {name: point[name] for name in model.parameters}


@st.composite
def data_sets(draw: st.DrawFn, model: Model, min_size: int, max_size: int) -> list[int]:
    if not 0 <= min_size <= max_size:
        raise InvalidArgument(f"need 0 <= min_size <= max_size, not {min_size!r} and {max_size!r}")
    counts: list[int] = []
    for labels in model.layout.values():
        size = draw(st.integers(min_size, max_size))
        cuts = sorted(draw(st.integers(0, size)) for _ in labels[1:])
        counts += [b - a for a, b in itertools.pairwise([0, *cuts, size])]
    return counts


def fresh_parameters(avoid: Collection[str]) -> Callable[[], str]:
    return Names(avoid=avoid).stream("pqrstuvw", "").__next__
