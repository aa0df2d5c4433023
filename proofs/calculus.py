"""Formulas with sums of any length and derivatives, and their reduction to a polynomial identity.

The reduction uses three rules: a sum is linear, derivatives obey the product rule, and equals may
replace equals. What is left of a sum, such as Σ_j ∂r q_j ∂s q_j / q_j, becomes one more
indeterminate. Whether the two sides then agree is for the certificate checker alone to say.
"""

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import attrs

from mptalg.symbolic.proofs import certificates, plain


@attrs.frozen
class Index:
    """Runs over a finite set of any size, which may depend on the index that it lies `within`."""

    name: str
    within: "Index | None" = None


class Expression:
    def __add__(self, other):
        return Add((*_terms(self), expression(other)))

    def __radd__(self, other):
        return expression(other) + self

    def __sub__(self, other):
        return self + -expression(other)

    def __rsub__(self, other):
        return expression(other) - self

    def __mul__(self, other):
        return Multiply((self, expression(other)))

    def __truediv__(self, other):
        return self * Reciprocal(expression(other))

    def __neg__(self):
        return Negative(self)


@attrs.frozen
class Number(Expression):
    value: int


@attrs.frozen
class Symbol(Expression):
    """Any differentiable function of the parameters, for each value of its index."""

    name: str
    index: Index | None = None


@attrs.frozen
class Add(Expression):
    terms: tuple[Expression, ...]


@attrs.frozen
class Multiply(Expression):
    factors: tuple[Expression, ...]


@attrs.frozen
class Negative(Expression):
    of: Expression


@attrs.frozen
class Reciprocal(Expression):
    of: Expression


@attrs.frozen
class Sum(Expression):
    index: Index
    of: Expression


@attrs.frozen
class Derivative(Expression):
    by: str
    of: Expression


@attrs.frozen
class Information(Expression):
    """∂r p ∂s p / p: what a category of probability p adds to the entry (r, s)."""

    of: Expression


def expression(value):
    return value if isinstance(value, Expression) else Number(value)


def _terms(x):
    return x.terms if isinstance(x, Add) else (x,)


def dr(x):
    return Derivative("r", x)


def ds(x):
    return Derivative("s", x)


@attrs.frozen
class Equation:
    left: Expression
    right: Expression = attrs.field(converter=expression)
    everywhere: bool = False
    """Of a premise: it holds for all values of the parameters, so its derivatives hold too."""


@attrs.frozen
class Theorem:
    """The claim follows from the premises, wherever no denominator is 0."""

    claim: Equation
    given: tuple[Equation, ...] = attrs.field(default=(), converter=tuple)


class _Unknown(NamedTuple):
    """An indeterminate, or with a `polynomial` a denominator that has several terms."""

    name: str
    indices: frozenset[Index]
    polynomial: plain.PlainPoly | None = None


class _Term(NamedTuple):
    coefficient: Fraction
    powers: dict[_Unknown, int]


def certificate(theorem):
    """Both sides, multiplied by their denominators. No terms are added up or cancelled here."""
    reduction = _Reduction()
    for premise in theorem.given:
        reduction.assume(premise.left, premise.right)
        for by in "rs" if premise.everywhere else "":
            reduction.assume(Derivative(by, premise.left), Derivative(by, premise.right))
    left, right = reduction.expand(theorem.claim.left), reduction.expand(theorem.claim.right)
    denominator = Counter()
    for term in left + right:
        denominator |= Counter({x: -k for x, k in term.powers.items()})

    def factors(term):
        powers = _times([term], [_Term(Fraction(1), denominator)])[0].powers
        bases = (x.polynomial or plain.variable(x.name) for x in Counter(powers).elements())
        return plain.constant(term.coefficient), *bases

    return certificates.Identity(tuple(map(factors, left)), tuple(map(factors, right)))


class _Reduction:
    def __init__(self):
        self.known = {}

    def assume(self, left, right):
        """The premise is solved for its first term, which must be a lone indeterminate."""
        first, *others = self.expand(left)
        [(unknown, power)] = first.powers.items()
        if (first.coefficient, power) != (1, 1):
            raise ValueError(f"a premise cannot be solved for {unknown.name}")
        self.known[unknown] = self.expand(right) + _times(_number(-1), others)

    def expand(self, x):
        match x:
            case Number(value):
                return _number(value)
            case Symbol(name, index):
                return self.unknown(f"{name}_{index.name}" if index else name, _chain(index))
            case Derivative(by, Symbol(name, index)):
                return self.expand(Symbol(f"∂{by} {name}", index))
            case Derivative(by, of):
                return self.expand(_differentiated(by, of))
            case Information(p):
                return self.expand(dr(p) * ds(p) / p)
            case Add(terms):
                return [term for part in terms for term in self.expand(part)]
            case Negative(of):
                return _times(_number(-1), self.expand(of))
            case Multiply((first, second)):
                return _times(self.expand(first), self.expand(second))
            case Reciprocal(Multiply((first, second))):
                return self.expand(Reciprocal(first) * Reciprocal(second))
            case Reciprocal(of):
                return [_reciprocal(self.expand(of))]
            case Sum(index, of):
                return [term for part in self.expand(of) for term in self.summed(index, part)]
        raise TypeError(x)

    def unknown(self, name, indices):
        unknown = _Unknown(name, frozenset(indices))
        return self.known.get(unknown, [_Term(Fraction(1), {unknown: 1})])

    def summed(self, index, term):
        """Factors without the index move in front of the sum."""
        inside = {x: k for x, k in term.powers.items() if index in x.indices}
        outside = {x: k for x, k in term.powers.items() if x not in inside}
        free = _chain(index).union(*(x.indices for x in inside)) - {index}
        rest = self.unknown(f"Σ_{index.name} {_monomial(inside)}", free)
        return _times([_Term(term.coefficient, outside)], rest)


def _chain(index):
    return {index, *_chain(index.within)} if index else set()


def _number(value):
    return [_Term(Fraction(value), {})] if value else []


def _monomial(powers):
    return tuple(sorted((x.name, k) for x, k in powers.items()))


def _times(first, second):
    def product(a, b):
        powers = {x: a.powers.get(x, 0) + b.powers.get(x, 0) for x in a.powers | b.powers}
        return _Term(a.coefficient * b.coefficient, {x: k for x, k in powers.items() if k})

    return [product(a, b) for a in first for b in second]


def _reciprocal(terms):
    if len(terms) == 1:
        return _Term(1 / terms[0].coefficient, {x: -k for x, k in terms[0].powers.items()})
    if any(x.polynomial or k < 0 for term in terms for x, k in term.powers.items()):
        raise ValueError("a denominator must be a polynomial")
    collected = Counter()
    for term in terms:
        collected[_monomial(term.powers)] += term.coefficient
    # Multiplying both sides by 0 would prove anything.
    if not (polynomial := tuple(sorted((c, powers) for powers, c in collected.items() if c))):
        raise ZeroDivisionError
    indices = frozenset(index for term in terms for x in term.powers for index in x.indices)
    return _Term(Fraction(1), {_Unknown(str(polynomial), indices, polynomial): -1})


def _differentiated(by, x):
    match x:
        case Number():
            return Number(0)
        case Add(terms):
            return Add(tuple(Derivative(by, term) for term in terms))
        case Negative(of) | Sum(_, of):
            return attrs.evolve(x, of=Derivative(by, of))
        case Multiply((first, second)):
            return Derivative(by, first) * second + first * Derivative(by, second)
        case Reciprocal(of):
            return -Derivative(by, of) * x * x
    raise TypeError(f"no second derivatives: {x}")
