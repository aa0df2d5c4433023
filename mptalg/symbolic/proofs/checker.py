"""Decides whether a certificate holds. It expands the models itself and shares no search code."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, ParamSpec

import flint

from mptalg.core import exact, polynomial
from mptalg.core.alignment import alignment
from mptalg.core.constraints import UNIT, Constraints, Operand
from mptalg.core.model import Model
from mptalg.symbolic.proofs import certificates as c
from mptalg.symbolic.proofs.plain import (
    PlainPoly,
    Ratio,
    Variable,
    facets,
    facets_on,
    value_at,
    variables_of,
)

# For all pairs of terms in one product: about a second's work. A proof past it is not accepted.
_MOST_BYTES = 5 * 10**8
_Arguments = ParamSpec("_Arguments")


class _RejectedError(Exception):
    pass


def _require(condition: object) -> None:
    if not condition:
        raise _RejectedError


def _verdict(check: Callable[_Arguments, None]) -> Callable[_Arguments, bool]:
    @functools.wraps(check)
    def passes(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> bool:
        try:
            check(*arguments, **named)
        # The others: a name or place that does not exist, and a formula without a value.
        except (_RejectedError, LookupError, ZeroDivisionError):
            return False
        return True

    return passes


class _Algebra:
    """Polynomials in these names and `SPARE`, on a region."""

    def __init__(self, names: Sequence[Variable], region: Constraints, model: Model | None = None):
        self.region, self.model = region, model
        self.place = {x: k for k, x in enumerate(dict.fromkeys([c.SPARE, *names]))}
        self.context = flint.fmpq_mpoly_ctx.get(("x", len(self.place)), "degrevlex")
        self.zero, self.one = self.context.constant(0), self.context.constant(1)
        self.known: dict[Variable, Any] = {}

    @classmethod
    def of(cls, model: Model) -> _Algebra:
        return cls(model.parameters, model.constraints, model)

    def operand(self, x: Operand | int) -> Any:
        """A variable or a number. A whole number is no category here."""
        return self[x] if isinstance(x, str) else self.one * flint.fmpq(*x.as_integer_ratio())

    def __getitem__(self, x: Variable) -> Any:
        """A variable, or the probability of a category."""
        if x not in self.known:
            if isinstance(x, int) and self.model:
                self.known[x] = self.branches(self.model.equations[x], {})[0]
            else:
                self.known[x] = self.context.gen(self.place[x])
        return self.known[x]

    def product(self, factors: Sequence[Any]) -> Any:
        total = self.one
        for factor in factors:
            _require(len(total) * len(factor) * (8 + len(self.place)) <= _MOST_BYTES)
            total = total * factor
        return total

    def expand(self, formula: PlainPoly, instead: Mapping[Variable, Any] | None = None) -> Any:
        """By Horner's rule: terms with the same first power are multiplied by it together."""
        total = sum((self.operand(k) for k, powers in formula if not powers), self.zero)
        rests: dict[tuple[Variable, int], list[Any]] = {}
        for number, powers in (term for term in formula if term[1]):
            rests.setdefault(powers[0], []).append((number, powers[1:]))
        for (x, k), rest in rests.items():
            _require(k > 0)
            base = instead[x] if instead and x in instead else self[x]
            total = total + self.product([self.expand(tuple(rest), instead), *[base] * k])
        return total

    def branches(self, equation: polynomial.Polynomial, images: Mapping[str, Any]) -> Any:
        """A category's probability at these ratios, as a numerator and a denominator."""
        degrees: dict[str, int] = {}
        for _, factors in equation:
            degrees |= {x: max(a + b, degrees.get(x, 0)) for x, a, b in factors if x in images}
        total = self.zero
        for coefficient, factors in equation:
            parts, missing = [self.operand(coefficient)], dict(degrees)
            for x, a, b in factors:
                top, bottom = images.get(x) or (self[x], self.one)
                parts += [top] * a + [bottom - top] * b
                missing[x] = missing.get(x, a + b) - a - b
            total += self.product(
                parts + [images[x][1] for x in missing for _ in range(missing[x])]
            )
        return total, self.product([images[x][1] for x in degrees for _ in range(degrees[x])])

    def positive(self, proof: c.Positive, assumed: Sequence[Any] = ()) -> Any:
        """The polynomial that this shows never to be negative where the assumed ones are not."""
        match proof:
            case c.Gap(low, high):
                _require(_in_order(self.region, low, high))
                return self.operand(high) - self.operand(low)
            case c.Assumed(depth):
                return assumed[depth]
            case c.Square(root):
                return self.product([self.expand(root)] * 2)
            case c.Sum(terms):
                total = self.zero
                for coefficient, factors in terms:
                    _require(coefficient > 0)
                    parts = [self.positive(factor, assumed) for factor in factors]
                    total += self.product([self.operand(coefficient), *parts])
                return total
            case c.Quotient(dividend, divisor):
                _require(bottom := self.positive(divisor, assumed))
                whole, remainder = divmod(self.positive(dividend, assumed), bottom)
                _require(not remainder)
                return whole
        _require(isinstance(proof, c.Cases))
        first, *others = (self.positive(*case) for case in self.cases(proof, assumed))
        _require(all(other == first for other in others))
        return first

    def cases(self, proof: Any, assumed: Sequence[Any] = ()) -> Iterator[tuple[Any, Sequence[Any]]]:
        if isinstance(proof, c.Cases):
            yield from self.cases(proof.above, [*assumed, by := self.expand(proof.by)])
            yield from self.cases(proof.below, [*assumed, -by])
        else:
            yield proof, assumed

    def ratio_is(self, top: Any, bottom: Any, proof: c.PositiveRatio, assumed: Any = ()) -> None:
        above, below = (self.positive(side, assumed) for side in proof)
        _require(bottom and below and abs(below.leading_coefficient()) == 1)
        _require(self.product([top, below]) == self.product([above, bottom]))

    def images(self, ratios: Mapping[str, Ratio], root: Any) -> dict[str, tuple[Any, Any]]:
        """Their denominators are not 0, not even where `SPARE` is a zero of `root`."""
        images = {x: (self.expand(a), self.expand(b)) for x, (a, b) in ratios.items()}
        _require(root is None or root.degrees()[0] > 0)
        for top, bottom in images.values():
            _require(top or bottom == 1)
            _require(bottom and (root is None or not bottom.gcd(root).degrees()[0]))
        return images

    def gap(self, low: Operand, high: Operand, images: Mapping[Any, Any]) -> tuple[Any, Any]:
        (a, b), (x, y) = (images.get(end) or (self.operand(end), self.one) for end in (low, high))
        return x * b - a * y, b * y

    def reproduces(self, equation: Any, images: Any, category: int, root: Any) -> None:
        top, bottom = self.branches(equation, images)
        miss = top - self.product([self[category], bottom])
        _require(not (miss if root is None else miss % root))


def _in_order(region: Constraints, low: Operand, high: Operand) -> bool:
    most = region.ranges.get(low, UNIT)[1] if isinstance(low, str) else low
    least = region.ranges.get(high, UNIT)[0] if isinstance(high, str) else high
    if most <= least or low == high:
        return True
    if not isinstance(low, str) or not isinstance(high, str):
        return False
    return low in region.below.get(high, ()) or (low, high) in region.on({low, high}).order


def _obeys(model: Model, point: Mapping[Any, Fraction]) -> bool:
    """As far as the point goes."""
    pairs = facets_on(model, point.keys())
    ends = ([point[x] if isinstance(x, str) else x for x in pair] for pair in pairs)
    return all(low <= high for low, high in ends)


def _is_point(model: Model, point: Mapping[str, Fraction]) -> bool:
    """A float would bring rounding into the proof."""
    rational = all(isinstance(value, Fraction | int) for value in point.values())
    return rational and point.keys() == set(model.parameters) and _obeys(model, point)


@_verdict
def holds(identity: c.Identity) -> None:
    sides = identity.left, identity.right
    ring = _Algebra(variables_of(*(f for side in sides for t in side for f in t)), Constraints())
    left, right = (sum(ring.product([*map(ring.expand, t)]) for t in side) for side in sides)
    _require(left == right)


@_verdict
def vanishes(model: Model, formula: PlainPoly) -> None:
    """A polynomial in parameters and probabilities is 0 on the model."""
    _require(not _Algebra.of(model).expand(formula))


@_verdict
def equals(model: Model, function: Ratio, formula: Ratio) -> None:
    """Two ratios in parameters and probabilities are defined and equal almost everywhere."""
    ring = _Algebra.of(model)
    a, b, x, y = map(ring.expand, (*function, *formula))
    _require(b and y and ring.product([a, y]) == ring.product([x, b]))


@_verdict
def never_negative(model: Model, formula: Ratio, proof: c.PositiveRatio) -> None:
    ring = _Algebra.of(model)
    ring.ratio_is(ring.expand(formula.numerator), ring.expand(formula.denominator), proof)


@_verdict
def identifies(model: Model, steps: Sequence[c.Step], names: Sequence[str]) -> None:
    """Almost every point shares its distribution only with points that agree on these names."""
    _require(_fixed(model, steps) >= set(names))


def _counted(model: Model, step: c.Counted) -> dict[str, dict[str, tuple[int, int]]]:
    """For each name, its powers a and b of θ and 1−θ in each category of the tree.

    The tree's probabilities sum to 1, so their slopes p (a/θ − b/(1−θ)) sum to 0.
    """
    powers: dict[str, dict[str, tuple[int, int]]] = {x: {} for x in step.names}
    for label, equation in model.resolved[step.tree].equations.items():
        _require(all(coefficient > 0 for coefficient, _ in equation))
        own = {frozenset(f for f in factors if f[0] in powers) for _, factors in equation}
        _require(len(own) <= 1)
        for x, a, b in itertools.chain(*own):
            powers[x][label] = a, b
    _require(all(any(a + b for a, b in uses.values()) for uses in powers.values()))
    return powers


def _fixed(model: Model, steps: Sequence[c.Step]) -> set[Variable]:
    ring, fixed = _Algebra.of(model), set[Variable]()
    for step in steps:
        if isinstance(step, c.Counted):
            fixed.update(_counted(model, step))
            continue
        fixed.add(step.name)
        _require(all(x in fixed or isinstance(x, int) for x in variables_of(step.relation)))
        low, high = (ring.operand(end) for end in model.constraints.ranges.get(step.name, UNIT))
        along = ring.expand(step.relation, {step.name: low + (high - low) * ring[c.SPARE]})
        _require(not ring.expand(step.relation) and (degree := along.degrees()[0]) > 0)
        if degree == 2 and step.crossing:
            crossing = -ring.product([along.subs({0: end}) for end in (0, 1)])
            _require(crossing and crossing == ring.positive(step.crossing))
        elif degree > 1:
            slope = along.derivative(0) / (high - low)
            if degree == 2:
                slope = slope.compose(
                    (ring[step.name] - low) / (high - low), *ring.context.gens()[1:]
                )
            _require(step.slope and slope and slope == ring.positive(step.slope))
    return fixed


@_verdict
def refutes_identification(model: Model, proof: c.NonIdentification) -> None:
    ring = _Algebra.of(model)
    if isinstance(proof, c.Direction):
        _require(_moved(ring, model, proof))
    elif isinstance(proof, c.Surplus):
        others = (t for k, t in enumerate(model.resolved) if k not in proof.trees)
        own = set(model.parameters).difference(*(tree.parameters for tree in others))
        _require(all(k >= 0 for k in proof.trees))
        _require(len(own) > sum(len(model.resolved[k].labels) - 1 for k in proof.trees))
    else:
        _twin(ring, model, proof)


def _moved(ring: _Algebra, model: Model, direction: c.Direction) -> set[str]:
    speeds = {x: ring.expand(speed) for x, speed in direction.speeds.items()}
    _require(speeds.keys() <= set(model.parameters))
    _require(any(speed and speed.leading_coefficient() == 1 for speed in speeds.values()))
    for j, equation in enumerate(model.equations):
        moving = speeds.keys() & polynomial.names(equation)
        _require(not sum(ring[j].derivative(ring.place[x]) * speeds[x] for x in moving))
    return {x for x, speed in speeds.items() if speed}


def _twin(ring: _Algebra, model: Model, twin: c.Twin) -> None:
    """All that is asked of the point is strict, so it holds near the point too."""
    root = None if twin.root is None else ring.expand(twin.root)
    images = ring.images(twin.images, root)
    _require(images.keys() <= set(model.parameters))
    for j, equation in enumerate(model.equations):
        if images.keys() & polynomial.names(equation):
            ring.reproduces(equation, images, j, root)
    at = [ring[c.SPARE], *(ring.operand(twin.point[x]) for x in model.parameters)]

    def sign(poly: Any) -> int:
        """At the point, for every value of `SPARE`; 0 where that is not plain."""
        start = (line := poly.compose(*at)).subs({0: 0})
        first, rest = sum(start.coeffs()), sum(map(abs, (line - start).coeffs()))
        return 0 if abs(first) <= rest else 1 if first > 0 else -1

    for low, high in facets(model):
        _require(twin.point.get(low, low) < twin.point.get(high, high))  # type: ignore[arg-type]
        if low in images or high in images:
            _require(math.prod(map(sign, ring.gap(low, high, images))) > 0)
    _require(any(sign(top - ring[x] * bottom) for x, (top, bottom) in images.items()))
    _require(root is None or sign(root.subs({0: 0})) * sign(root.subs({0: 1})) < 0)


@_verdict
def proves_nesting(inner: Model, outer: Model, proof: c.Nesting) -> None:
    order = alignment(inner, outer)
    if isinstance(proof, c.Saturated):
        _require(not outer.constraints.ranges and all(tree.is_binary for tree in outer.resolved))
        leaves = sum(tree.size for tree in outer.resolved)
        # A parameter of the model need not stand at any fork: b, where g = a*b and a = 0.
        at_forks = {x for tree in outer.resolved for x in tree.parameters}
        _require(leaves == len(outer.cells) == len(at_forks) + len(outer.trees))
        _require(at_forks == set(outer.parameters))
        return
    ring = _Algebra.of(inner)
    for piece, assumed in ring.cases(proof):
        _require(piece.images.keys() == set(outer.parameters))
        _require(all(by.degrees()[0] <= 0 for by in assumed))
        if root := piece.root and ring.expand(piece.root.polynomial):
            _require(-root.subs({0: 0}) == ring.positive(piece.root.minus_start, assumed))
            _require(root.subs({0: 1}) == ring.positive(piece.root.end, assumed))
        images = ring.images(piece.images, root)
        plain = {x: _operand(ratio) for x, ratio in piece.images.items()}
        for equation, j in zip(outer.equations, order):
            if not _same_branches(equation, plain, inner.equations[j]):
                ring.reproduces(equation, images, j, root)
        _require(len(piece.gaps) == len(facets(outer)))
        for (low, high), gap in zip(facets(outer), piece.gaps):
            ring.ratio_is(*ring.gap(low, high, images), gap, assumed)


def _operand(ratio: Ratio) -> Operand | None:
    match ratio:
        case ((), ((1, ()),)):
            return Fraction(0)
        case (((value, ()),), ((1, ()),)):
            return value
        case (((1, ((str(name), 1),)),), ((1, ()),)):
            return name
    return None


def _same_branches(equation: Any, meaning: Mapping[str, Any], other: Any) -> bool:
    """Renaming and fixing need no expansion, which a long branch would not allow."""
    if any(meaning[x] is None for x in polynomial.names(equation)):
        return False
    renamed = polynomial.substitute(equation, meaning.__getitem__)
    return renamed == other or not polynomial.collect([*renamed, *polynomial.scale(other, -1)])


@_verdict
def refutes_nesting(inner: Model, outer: Model, proof: c.NonNesting) -> None:
    ring = _Algebra.of(outer)
    if isinstance(proof, c.HigherRank):
        _higher_rank(ring, inner, outer, proof)
        return
    _require(_is_point(inner, proof.point))
    p = [polynomial.value_at(inner.equations[j], proof.point) for j in alignment(inner, outer)]
    _require(p == list(proof.probabilities))
    values: dict[Any, Any] = dict(enumerate(p))
    if not isinstance(proof.reason, c.Forced):
        for case, assumed in ring.cases(proof.reason):
            _require(value_at(case.polynomial, values) == case.value < 0)
            _require(ring.expand(case.polynomial) == ring.positive(case.sign, assumed))
        return
    shares = dict(zip(outer.cells, p))
    for step in proof.reason.steps:
        if isinstance(step, c.Counted):
            tree = outer.trees[step.tree].name
            for x, uses in _counted(outer, step).items():
                successes = sum(a * shares[tree, label] for label, (a, _) in uses.items())
                failures = sum(b * shares[tree, label] for label, (_, b) in uses.items())
                values[x] = Fraction(successes, successes + failures)
            continue
        _require(all(sum(k for x, k in m if x == step.name) <= 1 for _, m in step.relation))
        start, end = (value_at(step.relation, values | {step.name: k}) for k in (0, 1))
        _require(start != end and not ring.expand(step.relation))
        values[step.name] = start / (start - end)
    settled = (j for j, e in enumerate(outer.equations) if values.keys() >= {*polynomial.names(e)})
    missed = any(polynomial.value_at(outer.equations[j], values) != p[j] for j in settled)
    _require(missed or not _obeys(outer, values))


def _higher_rank(ring: _Algebra, inner: Model, outer: Model, proof: c.HigherRank) -> None:
    independent = _fixed(inner, proof.counted)
    if minor := proof.minor:
        _require(_is_point(inner, minor.point))
        slopes = [dict(zip(inner.parameters, row)) for row in exact.jacobian(inner, minor.point)]
        entries = [slopes[j][x].as_integer_ratio() for j in minor.categories for x in minor.names]
        _require((size := len(minor.names)) == len(minor.categories))
        found = flint.fmpq_mat(size, size, [flint.fmpq(*entry) for entry in entries]).det()
        _require(found and found == flint.fmpq(*minor.value.as_integer_ratio()))
        independent.update(minor.names)
    moved = [_moved(ring, outer, direction) for direction in proof.directions]
    _require(all(own.difference(*moved[k + 1 :]) for k, own in enumerate(moved)))
    _require(len(independent) > len(outer.parameters) - len(moved))
