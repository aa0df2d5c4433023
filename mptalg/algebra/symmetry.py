"""Exact symmetries: parameters that can change places, or turn into 1−θ, without any effect.

Each gives twins wherever a point and its image both obey the constraints, however small that
region is, and often lets a constraint remove them without losing a distribution.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from mptalg.core import polynomial
from mptalg.core.constraints import UNIT, Constraints, Interval, Operand, Relation, solve
from mptalg.core.polynomial import Polynomial
from mptalg.core.residues import GenericPoint
from mptalg.errors import MptError

HALF = Fraction(1, 2)
# Factors to multiply, about a second's worth. What is not found is left to the numerical search.
_MOST_FACTORS = 10**6
# Its multiples never repeat modulo 1, so no two coordinates of an example point are equal.
_GOLDEN = (math.sqrt(5) - 1) / 2


class Image(NamedTuple):
    """θ of this name, or 1−θ."""

    name: str
    flipped: bool


Symmetry: TypeAlias = Mapping[str, Image]
"""What takes the place of each parameter that changes."""


def symmetries(equations: Sequence[Polynomial], names: Sequence[str]) -> Iterator[Symmetry]:
    """For each name and each image that it can have, a symmetry that changes few other names.

    Images are chosen one name at a time. 1/2 is its own image, so with all the other names at 1/2
    a partial choice must already keep the equations.
    """
    generic = GenericPoint(equations)
    half = generic.residue(HALF)
    evaluations = _MOST_FACTORS // sum(len(f) + 1 for equation in equations for _, f in equation)
    known: dict[frozenset[tuple[str, int]], int] = {}
    homes = [set(polynomial.names(equation)) for equation in equations]

    def value(coordinates: dict[str, int]) -> int:
        """Of one random combination, which stands for all equations."""
        if (key := frozenset(coordinates.items())) not in known:
            point = generic.elsewhere()
            point.coordinates.update(dict.fromkeys(names, half) | coordinates)
            terms = (generic[f"equation {j}"] * point.value(p) for j, p in enumerate(equations))
            known[key] = sum(terms) % generic.prime
        return known[key]

    def keeps(choice: Symmetry) -> bool:
        # The first value is always the same, so that one evaluation serves all first choices.
        values = [generic[f"choice {k}"] for k in range(len(choice))]
        images = {x: 1 - t if flip else t for (x, flip), t in zip(choice.values(), values)}
        return value(images) == value(dict(zip(choice, values)))

    def completed(seed: Symmetry, order: Sequence[str]) -> Symmetry | None:
        pending = [seed]
        while pending and len(known) < evaluations:
            if not keeps(choice := pending.pop()):
                continue
            used = {image.name for image in choice.values()}
            rest = {x: Image(x, False) for x in names if x not in choice}
            if used == set(choice) and keeps({**choice, **rest}):
                return {x: image for x, image in choice.items() if image != Image(x, False)}
            name = order[len(choice)]
            # The last is tried first: the name itself, or else one that closes a cycle.
            free = sorted(set(names) - used, key=lambda x: (x == name, x in choice, x))
            pending += [{**choice, name: Image(x, flip)} for x in free for flip in (True, False)]
        return None

    covered = {(name, Image(name, False)) for name in names}
    for name in names:
        order = sorted(
            names, key=lambda x: (x != name, sum((x in h) != (name in h) for h in homes))
        )
        for image in (Image(x, flip) for x in names for flip in (True, False)):
            if (name, image) not in covered and (found := completed({name: image}, order)):
                covered.update(found.items())
                yield found


def cuts(constraints: Constraints, found: Sequence[Symmetry]) -> list[Relation]:
    """Further constraints that only remove points whose images remain."""
    added: list[Relation] = []
    while True:
        before = len(added)
        for symmetry in found:
            for cut in _mirrors(symmetry):
                kept = _with(constraints, cut)
                dropped = _with(constraints, Relation(cut.right, "<", cut.left))
                if kept and dropped and _maps_into(symmetry, dropped, constraints):
                    constraints = kept
                    added.append(cut)
                    break
        if len(added) == before:
            return added


def _mirrors(symmetry: Symmetry) -> list[Relation]:
    """The relations that the symmetry reverses. Orders, first, leave a mixture one peak."""
    pairs: list[tuple[Operand, Operand]] = [
        (x, y)
        for x, (y, flipped) in symmetry.items()
        if x < y and not flipped and symmetry[y] == Image(x, False)
    ]
    pairs += [(x, HALF) for x, image in symmetry.items() if image == Image(x, True)]
    return [Relation(low, "<", high) for pair in pairs for low, high in (pair, pair[::-1])]


def _with(constraints: Constraints, *relations: Relation) -> Constraints | None:
    """None if they leave no room."""
    try:
        return solve([*constraints.relations(), *relations])
    except MptError:
        return None


def _maps_into(symmetry: Symmetry, source: Constraints, target: Constraints) -> bool:
    def span(side: Image | Fraction) -> Interval:
        if not isinstance(side, Image):
            return side, side
        low, high = source.ranges.get(side.name, UNIT)
        return (1 - high, 1 - low) if side.flipped else (low, high)

    def implied(low: Image | Fraction, high: Image | Fraction) -> bool:
        if span(low)[1] <= span(high)[0]:
            return True
        if not isinstance(low, Image) or not isinstance(high, Image) or low.flipped != high.flipped:
            return False
        pair = (high.name, low.name) if low.flipped else (low.name, high.name)
        return pair in source.on(pair).order

    return all(implied(_image(symmetry, x), _image(symmetry, y)) for x, y in target.inequalities())


def _image(symmetry: Symmetry, side: Operand) -> Image | Fraction:
    return symmetry.get(side, Image(side, False)) if isinstance(side, str) else side


def symmetric_pair(
    constraints: Constraints, names: Sequence[str], symmetry: Symmetry
) -> tuple[dict[str, float], dict[str, float]] | None:
    """A point and its image, both strictly inside the orders and bounds, if there are such.

    With θ and 1−θ as separate names, all conditions are orders and bounds again. They are stated
    for both, so the mean of a solution and its mirror image is a solution in which the two agree.
    """

    def signed(side: Image | Fraction, mirrored: bool) -> Operand:
        if isinstance(side, Image):
            return f"{'+' if side.flipped == mirrored else '-'}{side.name}"
        return 1 - side if mirrored else side

    relations = []
    for lower, higher in constraints.inequalities():
        for move in {}, symmetry:
            low, high = _image(move, lower), _image(move, higher)
            relations.append(Relation(signed(low, False), "<", signed(high, False)))
            relations.append(Relation(signed(high, True), "<", signed(low, True)))
    if (both := _with(Constraints(), *relations)) is None:
        return None
    shares = _shares(names)
    doubled = _inside(
        both, {f"+{x}": u for x, u in shares.items()} | {f"-{x}": 1 - u for x, u in shares.items()}
    )
    point = {x: (doubled[f"+{x}"] + 1 - doubled[f"-{x}"]) / 2 for x in names}
    moved = {x: 1 - point[y] if flip else point[y] for x, (y, flip) in symmetry.items()}
    return point, point | moved


def inner_point(constraints: Constraints, names: Sequence[str]) -> dict[str, float]:
    """An unremarkable point inside the orders and bounds."""
    return _inside(constraints, _shares(names))


def _shares(names: Sequence[str]) -> dict[str, float]:
    """Between 0.1 and 0.4, so that no θ is near a face, near 1/2 or near the 1−θ of another."""
    return {name: 0.1 + 0.3 * ((0.5 + k * _GOLDEN) % 1) for k, name in enumerate(names)}


def _inside(constraints: Constraints, shares: Mapping[str, float]) -> dict[str, float]:
    """Each name takes its share of the room that those below it leave."""
    point = dict(shares)
    for name, (low, high) in constraints.ranges.items():
        floor = max([float(low), *(point[x] for x in constraints.below.get(name, ()))])
        point[name] = floor + (float(high) - floor) * shares[name]
    return point
