"""Polynomials in the form of MPT equations: sums of terms c Π θ^a (1−θ)^b."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from mptalg.core import limits

Rational: TypeAlias = Fraction | int
Factor: TypeAlias = tuple[str, int, int]
"""A parameter θ with the powers of θ and of 1−θ."""
Term: TypeAlias = tuple[Rational, tuple[Factor, ...]]
Polynomial: TypeAlias = Sequence[Term]

# Raising the degree of the Bernstein form brings its coefficients closer to the values.
ELEVATIONS = (0, 1, 2, 4, 8)


def constant(value: Rational) -> Polynomial:
    return [(value, ())] if value else []


def variable(name: str) -> Polynomial:
    return [(1, ((name, 1, 0),))]


def complement(name: str) -> Polynomial:
    return [(1, ((name, 0, 1),))]


def names(polynomial: Polynomial) -> list[str]:
    return list(dict.fromkeys(name for _, factors in polynomial for name, _, _ in factors))


def gather(factors: Iterable[Factor]) -> tuple[Factor, ...]:
    """Add up the powers of each parameter, keeping the order of first appearance."""
    powers: dict[str, Factor] = {}
    for factor in factors:
        name, yes, no = factor
        earlier = powers.get(name)
        powers[name] = (name, earlier[1] + yes, earlier[2] + no) if earlier else factor
    return tuple(powers.values())


def collect(terms: Iterable[Term]) -> Polynomial:
    """Add like terms."""
    sums: dict[frozenset[Factor], Term] = {}
    for term in terms:
        key = frozenset(term[1])
        earlier = sums.get(key)
        sums[key] = (earlier[0] + term[0], earlier[1]) if earlier else term
    return [term for term in sums.values() if term[0]]


def scale(polynomial: Polynomial, by: Rational) -> Polynomial:
    return [(c * by, factors) for c, factors in polynomial] if by else []


def difference(first: Polynomial, second: Polynomial) -> Polynomial:
    return [*first, *scale(second, -1)]


def equal(first: Polynomial, second: Polynomial) -> bool:
    gap = difference(first, second)
    # One value tells nearly all different polynomials apart, and costs far less.
    return not value_at(gap, {x: k for k, x in enumerate(names(gap), 2)}) and not simplified(gap)


def product(polynomials: Iterable[Polynomial]) -> Polynomial:
    # Single terms are gathered once at the end, so a long branch costs linear time.
    scalar: Rational = 1
    shared: list[Factor] = []
    result: Polynomial = [(1, ())]
    for polynomial in polynomials:
        if len(polynomial) == 1:
            scalar *= polynomial[0][0]
            shared.extend(polynomial[0][1])
        else:
            limits.BRANCHES.check(len(result) * len(polynomial))
            result = collect((c * d, gather(f + g)) for c, f in result for d, g in polynomial)
    return [(scalar * c, gather((*shared, *factors))) for c, factors in result]


def value_at(polynomial: Polynomial, point: Mapping[str, Rational]) -> Rational:
    return sum(
        c * math.prod(point[name] ** yes * (1 - point[name]) ** no for name, yes, no in factors)
        for c, factors in polynomial
    )


def substitute(polynomial: Polynomial, meaning: Callable[[str], str | Rational]) -> Polynomial:
    """Rename parameters or give them values."""
    terms: list[Term] = []
    for c, factors in polynomial:
        kept = []
        for name, yes, no in factors:
            new = meaning(name)
            if isinstance(new, str):
                kept.append((new, yes, no))
            else:
                c *= new**yes * (1 - new) ** no
        if c:
            terms.append((c, gather(kept)))
    return terms


def without_minus(polynomial: Polynomial) -> Polynomial | None:
    """The same polynomial with positive coefficients only, or None if none is found.

    Such a form proves that the polynomial is never negative. It is the Bernstein form, taken one
    parameter at a time so that `1 - a*b` stays as short as `(1-a) + a*(1-b)`.
    """
    if all(c > 0 for c, _ in polynomial):
        return polynomial
    for elevation in ELEVATIONS:
        if (terms := _bernstein(polynomial, elevation, stop_at_minus=True)) is not None:
            return terms
    return None


def simplified(polynomial: Polynomial) -> Polynomial:
    """An equal polynomial without the parameters that cancel."""
    return _bernstein(polynomial, 0, stop_at_minus=False) or []


def _bernstein(polynomial: Polynomial, elevation: int, stop_at_minus: bool) -> Polynomial | None:
    done: list[Term] = []
    work = 0
    stack: list[tuple[tuple[Factor, ...], Polynomial]] = [((), collect(polynomial))]
    while stack:
        path, terms = stack.pop()
        present = names(terms)
        if not present or (stop_at_minus and all(c > 0 for c, _ in terms)):
            if stop_at_minus and any(c < 0 for c, _ in terms):
                return None
            done.extend((c, path + factors) for c, factors in terms)
            continue
        by_power = coefficients(terms, present[0], elevation)
        work += sum(map(len, by_power))
        limits.BRANCHES.check(work)
        degree = len(by_power) - 1
        stack.extend(
            ((*path, (present[0], k, degree - k)), coefficient)
            for k, coefficient in enumerate(by_power)
        )
    return _fold(done)


def coefficients(terms: Polynomial, name: str, elevation: int) -> list[Polynomial]:
    """The c_k of Σ c_k θ^k (1−θ)^(d−k), from multiplying each term by a power of θ + (1−θ)."""
    powers = [next(((a, b) for n, a, b in factors if n == name), (0, 0)) for _, factors in terms]
    degree = max(a + b for a, b in powers)
    degree += elevation * (degree > 1)
    limits.BRANCHES.check(degree * len(terms))
    by_power: list[list[Term]] = [[] for _ in range(degree + 1)]
    for (c, factors), (a, b) in zip(terms, powers):
        rest = tuple(factor for factor in factors if factor[0] != name)
        missing = degree - a - b
        for k in range(missing + 1):
            by_power[a + k].append((c * math.comb(missing, k), rest))
    return [collect(coefficient) for coefficient in by_power]


def _fold(terms: Polynomial) -> Polynomial:
    """Rewrite cXθ + dX(1−θ) as min(c, d) X plus the remainder, until no such pair is left."""
    sums = {frozenset(factors): (c, factors) for c, factors in terms}
    queue = list(sums)
    while queue:
        key = queue.pop()
        for factor in sums[key][1] if key in sums else ():
            name, yes, no = factor
            twin = key - {factor} | {(name, yes - 1, no + 1)}
            if not yes or twin not in sums or sums[key][0] * sums[twin][0] < 0:
                continue
            common = min(sums[key][0], sums[twin][0], key=lambda c: c * c)
            lowered = ((name, yes - 1, no) if f == factor else f for f in sums[key][1])
            parent = tuple(f for f in lowered if f[1] or f[2])
            for factors, change in (
                (sums[key][1], -common),
                (sums[twin][1], -common),
                (parent, common),
            ):
                total = sums.pop(frozenset(factors), (0, ()))[0] + change
                if total:
                    sums[frozenset(factors)] = (total, factors)
            queue += [key, frozenset(parent)]
            queue += [
                frozenset(parent) - {f} | {(f[0], f[1] + 1, f[2] - 1)} for f in parent if f[2]
            ]
            break
    return list(sums.values())


def negative_point(polynomial: Polynomial) -> dict[str, Rational] | None:
    """A simple point of the cube where the polynomial is negative, if a short search finds one."""
    present = names(polynomial)
    grids: list[list[Rational]] = [[1, 0], [Fraction(k, 4) for k in range(5)]]
    for grid in grids:
        for values in itertools.islice(itertools.product(grid, repeat=len(present)), 4096):
            if value_at(polynomial, point := dict(zip(present, values))) < 0:
                return point
    return None
