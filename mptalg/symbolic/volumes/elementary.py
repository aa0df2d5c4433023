"""The integral of √det I, where the factors of the determinant make it elementary.

The factors with odd powers must be linear, with at most one on each side of a parameter's range.
These walls are mostly θ and 1−θ. Between them θ = low + (high − low) sin²φ, and √det I dθ becomes
a polynomial in sines and cosines.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.core.constraints import UNIT, Constraints, Interval, connected
from mptalg.symbolic.arithmetic.polynomials import CALL, exact, fraction
from mptalg.symbolic.arithmetic.products import Irreducible, Product, Products
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.proofs.plain import Variable
from mptalg.symbolic.volumes.angles import Angles, axes_of
from mptalg.symbolic.volumes.quantities import HALF, Powers, Size, Sum, beta


class _Walls(NamedTuple):
    low: Fraction
    high: Fraction

    def share(self, x: Fraction) -> Fraction:
        return (x - self.low) / (self.high - self.low)


def is_elementary(determinant: Product, parameters: Sequence[str]) -> bool:
    """Whether it is the square of a polynomial, times lines and over lines."""
    return all(
        k >= -1 and (k % 2 == 0 or _is_line(factor))
        for factor, k in determinant.powers.items()
        if not factor.variables.isdisjoint(parameters)
    )


def root_integral(
    determinant: Product,
    products: Products,
    parameters: Sequence[str],
    constraints: Constraints,
    sizes: Mapping[Variable, Size],
) -> Powers | None:
    """Of one that `is_elementary`, over the constraints. `sizes` are its other variables."""
    powers: Powers = [(abs(determinant.constant), HALF)]
    varying: dict[Irreducible, int] = {}
    for factor, k in determinant.powers.items():
        if factor.variables <= sizes.keys():
            powers.append((_of_sizes(factor, products, sizes), HALF * k))
        else:
            varying[factor] = k
    links = [sorted(str(x) for x in factor.variables if x not in sizes) for factor in varying]
    for names in connected([*([x] for x in parameters), *links, *constraints.order]):
        own = {factor: k for factor, k in varying.items() if not factor.variables.isdisjoint(names)}
        products.ring.budget.spend(CALL * len(varying))
        (name, *others), sides = names, products.sides(names[0])
        if not others and name not in constraints.ranges and own.keys() <= set(sides):
            powers += beta(*(1 + HALF * own.get(side, 0) for side in sides))
        elif found := _in_angles(own, products, names, constraints.on(names), sizes):
            powers += found
        else:
            return None
    return powers


def _of_sizes(
    factor: Irreducible, products: Products, sizes: Mapping[Variable, Size]
) -> Size | Sum:
    terms = products.ring.plain(factor.poly)
    if len(terms) == 1:
        return sizes[next(iter(factor.variables))]
    return Sum(tuple((c, tuple((sizes[x], k) for x, k in monomial)) for c, monomial in terms))


def _in_angles(
    factors: Mapping[Irreducible, int],
    products: Products,
    names: Sequence[str],
    constraints: Constraints,
    sizes: Mapping[Variable, Size],
) -> Powers | None:
    """√(f^k) is a polynomial f^(k/2) or, for a wall, the polynomial f^((k+1)/2) over √f."""
    odd = [factor for factor, k in factors.items() if k % 2]
    rest = Product(1, {factor: (k + 1) // 2 for factor, k in factors.items() if k != -1})
    roots = {name: [_root(x) for x in odd if name in x.variables] for name in names}
    walls = _walls(roots, constraints)
    signs = Signs(products.ring, constraints)
    if walls is None or not all(signs.signed(x.poly) for x, k in rest.powers.items() if k % 2):
        return None
    powers: Powers = [(abs(fraction(x.poly.leading_coefficient())), -HALF) for x in odd]
    ring, poly = products.ring, products.expand(rest)
    for name, (low, high) in walls.items():
        powers += [(Fraction(2), 1), (high - low, 1 - HALF * len(roots[name]))]
        poly = ring.substitute(poly, name, exact(low) + exact(high - low) * ring[name], ring.one)
    spans = {x: _shares(constraints.ranges.get(x, UNIT), walls[x]) for x in names}
    angles = Angles(
        {end for span in spans.values() for end in span}, [*sizes.values()], ring.budget
    )
    chains = connected([*([x] for x in names), *constraints.order])
    total = angles.ring.zero
    for c, monomial in ring.plain(poly):
        degrees, term = dict(monomial), angles.ring.constant(c)
        for x, size in sizes.items():
            term = term * angles.atom(size) ** degrees.get(x, 0)
        # dθ brings a sine and a cosine, and each wall takes one away.
        waves = {
            x: (
                2 * degrees.get(x, 0) + (0 if walls[x].low in roots[x] else 1),
                0 if walls[x].high in roots[x] else 1,
            )
            for x in names
        }
        for chain in chains:
            ring.budget.spend(5 * CALL * len(chain))
            axes = axes_of({x: (*waves[x], spans[x]) for x in chain}, constraints)
            term = angles.ring.times(term, angles.integral(axes))
        total = total + term
    return [*powers, (angles.magnitude(total), 1)]


def _shares(span: Interval, walls: _Walls) -> Interval:
    return walls.share(span[0]), walls.share(span[1])


def _is_line(factor: Irreducible) -> bool:
    return len(factor.variables) == 1 and factor.poly.total_degree() == 1


def _root(line: Irreducible) -> Fraction:
    slope, *intercept = map(fraction, line.poly.coeffs())
    return -sum(intercept, Fraction(0)) / slope


def _walls(
    roots: Mapping[str, Sequence[Fraction]], constraints: Constraints
) -> dict[str, _Walls] | None:
    """Ordered parameters need the same walls, so that their angles have the same order."""
    walls = {}
    for chain in connected([*([x] for x in roots), *constraints.order]):
        least = min(constraints.ranges.get(x, UNIT)[0] for x in chain)
        most = max(constraints.ranges.get(x, UNIT)[1] for x in chain)
        found = {root for x in chain for root in roots[x]}
        lows, highs = [x for x in found if x <= least], [x for x in found if x >= most]
        if len(lows) > 1 or len(highs) > 1 or len(lows) + len(highs) < len(found):
            return None
        walls.update(dict.fromkeys(chain, _Walls(*(lows or UNIT[:1]), *(highs or UNIT[1:]))))
    return walls
