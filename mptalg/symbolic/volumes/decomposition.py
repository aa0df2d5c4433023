"""The Fisher volume by structure: the propositions that split a design, and what they leave."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.algebra.design import Design
from mptalg.algebra.structure import Split, as_joins, multinomial_categories, split
from mptalg.core.notation import number_text
from mptalg.core.tree import Fork
from mptalg.errors import listing, plural
from mptalg.symbolic.rank import generic_rank
from mptalg.symbolic.volumes.orders import angular_volume
from mptalg.symbolic.volumes.quantities import HALF, Powers, Size, beta, multinomial


class Step(NamedTuple):
    rule: str
    """The proposition or equation of Wu, Myung and Batchelder (2010)."""
    reason: str
    factor: Powers | None = None
    """What it contributes to the volume."""


class Volume(NamedTuple):
    """∫ √det I of the whole sample is the product of the steps' factors and the parts' volumes."""

    steps: list[Step]
    rank: int
    parts: list[Design]


def decompose(design: Design, named: bool = True) -> Volume:
    """`named` tells whether its trees and categories still have the user's names."""
    found = split(design)
    volumes = [_part(part) for part in found.parts]
    return Volume(
        [*_rewrites(found, named), *(step for volume in volumes for step in volume.steps)],
        sum(volume.rank for volume in volumes),
        [part for volume in volumes for part in volume.parts],
    )


def undivided(design: Design) -> Volume:
    return Volume([], generic_rank(design.equations, design.parameters).rank, [design])


def _rewrites(found: Split, named: bool) -> Iterator[Step]:
    for tree, (labels, *others) in found.merged:
        which = f"{listing(labels)} of tree `{tree}`" if named else "some categories"
        likewise = f", and so do {plural(len(others), 'more group')}" if others else ""
        yield Step("Proposition 3", f"{which} are in a constant ratio and merge{likewise}")
    for tree, count in found.extended:
        which = f"tree `{tree}`" if named else "a subtree"
        reason = f"{which} is {count} trees in turn, which count as separate samples"
        yield Step("Proposition 7", reason)
    for repeated, count in found.repeated:
        reason = f"{count} equal trees in {listing(repeated.parameters)} are one larger sample"
        yield Step("Proposition 8", reason)
    if len(found.parts) > 1:
        reason = f"{len(found.parts)} parts share no parameter, so their complexities add up"
        yield Step("Lemma 3", reason)


def _part(design: Design) -> Volume:
    names = design.parameters
    if count := multinomial_categories(design):
        reason = f"{listing(names)}: a multinomial with {count} categories"
        step = Step("Proposition 4, at each fork", reason, multinomial(count, design.sizes[0]))
        return Volume([step], len(names), [])
    if factor := _ordered_binomials(design):
        reason = f"{listing(names)}: {plural(len(names), 'binomial')}, with orders or bounds"
        return Volume([Step("Order constraints", reason, factor)], len(names), [])
    joins = as_joins(design)
    if joins is None:
        return undivided(design)
    # From the leaves up, so the steps and the parts come in reverse.
    steps: list[Step] = []
    parts: list[Design] = []
    ranks: list[int] = []
    for item in reversed(joins):
        if isinstance(item, Fork):
            yes, no = ranks.pop(), ranks.pop()
            steps += _join(item.weight, yes, no, design.sizes[0])
            ranks.append(yes + no + (1 if isinstance(item.weight, str) else 0))
        else:
            below = decompose(item, named=False)
            steps += reversed(below.steps)
            parts += reversed(below.parts)
            ranks.append(below.rank)
    return Volume(steps[::-1], ranks[0], parts[::-1])


def _join(weight: str | Fraction, yes: int, no: int, size: float) -> Sequence[Step]:
    """Of two subtrees with these ranks."""
    subtrees = f"subtrees of the ranks {yes} and {no} that have nothing in common"
    if isinstance(weight, str):
        factor = [*beta(HALF * (yes + 1), HALF * (no + 1)), (Size(size), HALF)]
        return [Step("Proposition 4", f"`{weight}` joins {subtrees}", factor)]
    if not yes + no:
        return []
    reason = f"the constant {number_text(weight)} shares out the sample between {subtrees}"
    return [Step("Proposition 2", reason, [(weight, HALF * yes), (1 - weight, HALF * no)])]


def _ordered_binomials(design: Design) -> Powers | None:
    """Binomials have constant information in the angle, so only the region's volume counts."""
    names = [tree.parameters for tree in design.model.trees]
    if len(set(names)) < len(names) or not all(
        len(tree.nodes) == 3 and tree.is_binary and len(tree.labels) == 2 and tree.parameters
        for tree in design.model.trees
    ):
        return None
    region = angular_volume(design.model.constraints, design.parameters)
    return region and [*region, *((Size(size), HALF) for size in design.sizes)]
