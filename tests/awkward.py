"""Awkward models whose C_FIA is known without any search for twins.

Each piece is a tree whose set of distributions has a volume in closed form, or as an integral in
one or two dimensions. Pieces are put together in ways that the propositions give the volume of.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.integrate import quad

import mptalg

N = 100


class Piece(NamedTuple):
    tree: str
    constraints: list[str]
    rank: int
    volume: float
    """For one observation."""
    twins: bool


def angle(p):
    return 2 * math.asin(math.sqrt(p))


def arc(least, most):
    """angle(most) − angle(least). Exact fractions keep the digits that this would lose."""
    sine = (most - least) / (math.sqrt(most * (1 - least)) + math.sqrt(least * (1 - most)))
    return 2 * math.asin(min(sine, 1))


def interval(rng, around):
    """Down to a width of 1e-3, and most often across the given point."""
    width = Fraction(int(rng.choice([1, 2, 10, 50, 300, 1000])), 1000)
    low = round(Fraction(around), 4) - width * Fraction(int(rng.integers(-2, 13)), 10)
    low = min(max(low, Fraction(0)), 1 - width)
    return low, low + width


def constant(rng):
    return Fraction(1, 10 ** int(rng.choice([0, 0, 1, 3, 5, 7])))


def curve(rng, a):
    """P(X) is a constant times a polynomial that turns back, with or without a symmetry."""
    tree, chance, turns = [
        (f"({a} ? ({a} ? Y : X) : ({a} ? X : Y))", lambda t: 2 * t * (1 - t), [0.5]),
        (f"({a} ? ({a} ? X : Y) : ({a} ? Y : X))", lambda t: t**2 + (1 - t) ** 2, [0.5]),
        (f"({a} ? ({a} ? ({a} ? Y : X) : Y) : Y)", lambda t: t**2 * (1 - t), [2 / 3]),
        (f"({a} ? ({a} ? X : Y) : 1/3 ? X : Y)", lambda t: t**2 + (1 - t) / 3, [1 / 6]),
        (
            f"equations {{ X = 4*{a}*(1-{a})^3 + {a}^4, Y = 1 - 4*{a}*(1-{a})^3 - {a}^4 }}",
            lambda t: 4 * t * (1 - t) ** 3 + t**4,
            sorted(t.real for t in np.roots([-12, 36, -24, 4]) if 0 < t.real < 1),
        ),
    ][rng.integers(5)]
    low, high = interval(rng, rng.choice(turns))
    inside = [Fraction(t) for t in turns if low + 1e-9 < t < high - 1e-9]
    rare, otherwise = constant(rng), rng.choice([0, Fraction(1, 2), 1])
    values = [rare * chance(t) + (1 - rare) * otherwise for t in (low, high, *inside)]
    tree = f"({rare} ? {tree} : {otherwise} ? X : Y)"
    return Piece(tree, [f"{low} < {a} < {high}"], 1, arc(min(values), max(values)), bool(inside))


def fold(rng, a):
    """Always two to one, at least in part."""
    while not (piece := curve(rng, a)).twins:
        pass
    return piece


def exchanged(rng, a):
    """Two binomials, of which the data tell the values but not which is which."""
    b = f"{a}b"
    (low, high), (floor, ceiling) = interval(rng, 0.3), interval(rng, 0.3)
    tree = f"({a} ? ({b} ? Two : One) : {b} ? One : None)"

    def integral(first, second):
        def inner(s):
            x = math.sin(s / 2) ** 2

            def density(t):
                y = math.sin(t / 2) ** 2
                return abs(x - y) / math.sqrt(x + y - 2 * x * y)

            ends = [angle(end) for end in second]
            cuts = sorted([*ends, min(max(s, ends[0]), ends[1])])
            return sum(quad(density, *cuts[k : k + 2], epsabs=0, epsrel=1e-7)[0] for k in (0, 1))

        return quad(inner, *map(angle, first), epsabs=0, epsrel=1e-6)[0]

    both = max(low, floor), min(high, ceiling)
    twice = integral(both, both) / 2 if both[0] < both[1] else 0
    bounds = [f"{low} < {a} < {high}", f"{floor} < {b} < {ceiling}"]
    return Piece(tree, bounds, 2, integral((low, high), (floor, ceiling)) - twice, twice > 0)


def faint(rng, a):
    """A rare branch with its own parameter, whose information is large only near a face."""
    rare = Fraction(1, 10 ** int(rng.choice([1, 3, 5, 7])))
    tree = f"(1/2 ? ({a} ? U : V) : {rare} ? ({a}b ? X : Y) : {a} ? X : Y)"

    def width(s):
        p = (1 - rare) * math.sin(s / 2) ** 2
        return angle(p + rare) - angle(p)

    marks = [0, *np.geomspace(1e-6, math.pi / 2, 12)]
    area = 2 * sum(quad(width, *marks[k : k + 2], epsabs=0, epsrel=1e-6)[0] for k in range(12))
    return Piece(tree, [], 2, area / 2, False)


def redundant(rng, a):
    """Only the product of two parameters matters. Some bounds leave no equivalent with one."""
    (low, high), rare = interval(rng, 0.7), constant(rng)
    floor, ceiling = [(0, 1), (0, Fraction(1, 1000)), interval(rng, 0.5)][rng.integers(3)]
    tree = f"({rare} ? ({a} ? ({a}b ? X : Y) : Y) : Y)"
    bounds = [f"{low} < {a} < {high}", f"{floor} < {a}b < {ceiling}"]
    return Piece(tree, bounds, 1, arc(rare * low * floor, rare * high * ceiling), False)


def model(seed):
    """A model, its C_FIA with N observations in each tree, and whether it has twins."""
    rng = np.random.default_rng(seed)
    if seed % 4:
        kinds, chances = [curve, exchanged, faint, redundant], [0.55, 0.2, 0.15, 0.1]
        kinds = rng.choice(kinds, rng.choice([1, 1, 2, 3]), p=chances)
    else:
        kinds = [fold] * int(rng.integers(4, 11))
    pieces = [kind(rng, f"a{k}") for k, kind in enumerate(kinds)]
    rank, twins = sum(p.rank for p in pieces), any(p.twins for p in pieces)
    log_volume = sum(math.log(p.volume) + p.rank / 2 * math.log(N) for p in pieces)
    trees, constraints = [p.tree for p in pieces], [c for p in pieces for c in p.constraints]
    if sharing := int(rng.integers(3)):
        # The trees meet in a chance q of going on, which is s, or folds as 2s(1−s).
        gate = ["s ? {0} : Z", "s ? (s ? Z : {0}) : s ? {0} : Z"][sharing - 1]
        trees = [gate.format(tree) for tree in trees]
        top = angle(1 / sharing)
        shared = quad(lambda t: math.sin(t / 2) ** rank, 0, top)[0] * math.sqrt(N * len(trees))
        log_volume, rank, twins = log_volume + math.log(shared), rank + 1, twins or sharing == 2
    text = "{\n" + "\n".join(f"tree t{k} = {tree}" for k, tree in enumerate(trees)) + "\n}"
    built = mptalg.parse(text).where(", ".join(constraints))
    return built, log_volume - rank / 2 * math.log(2 * math.pi), twins
