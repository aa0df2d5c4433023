"""The certificate checker accepts each identity, and none that differs in one place."""

import attrs
import pytest

from mptalg.symbolic.proofs import checker
from proofs.calculus import (
    Add,
    Equation,
    Expression,
    Index,
    Multiply,
    Number,
    Sum,
    Symbol,
    Theorem,
    certificate,
    dr,
)
from proofs.identities import THEOREMS

each_theorem = pytest.mark.parametrize("theorem", THEOREMS.values(), ids=THEOREMS)


def is_proved(theorem):
    try:
        return checker.holds(certificate(theorem))
    except ZeroDivisionError:
        return False


def replaced(items, place, *new):
    return (*items[:place], *new, *items[place + 1 :])


def spoilt(term):
    """The term with the wrong sign, missing, and spoilt anywhere inside."""
    if term != Number(0):
        yield from (-term, Number(0), *spoilt_inside(term))


def spoilt_inside(x):
    match x:
        case Add(terms):
            for place, term in enumerate(terms):
                yield from (Add(replaced(terms, place, new)) for new in spoilt(term))
        case Multiply((first, second)):
            yield from (first, second)
            yield from (new * second for new in spoilt_inside(first))
            yield from (first * new for new in spoilt_inside(second))
        case Expression(of=inner):
            yield from (attrs.evolve(x, of=new) for new in spoilt_inside(inner))


def mutants(theorem):
    claim, given = theorem.claim, theorem.given
    yield from (Theorem(Equation(new, claim.right), given) for new in spoilt(claim.left))
    yield from (Theorem(Equation(claim.left, new), given) for new in spoilt(claim.right))
    for place, premise in enumerate(given):
        yield Theorem(claim, replaced(given, place))
        for new in spoilt(premise.right):
            yield Theorem(claim, replaced(given, place, attrs.evolve(premise, right=new)))


@each_theorem
def test_the_checker_accepts_it(theorem):
    assert checker.holds(certificate(theorem))


@each_theorem
def test_any_wrong_sign_or_missing_term_factor_or_premise_fails_it(theorem):
    changed = list(mutants(theorem))
    assert len(changed) >= 10
    assert not list(filter(is_proved, changed))


@each_theorem
def test_every_term_of_its_certificate_matters(theorem):
    identity = certificate(theorem)
    minus_one = ((-1, ()),)
    for side, terms in attrs.asdict(identity, recurse=False).items():
        assert terms
        for place, term in enumerate(terms):
            for new in replaced(terms, place), replaced(terms, place, (minus_one, *term)):
                assert not checker.holds(attrs.evolve(identity, **{side: new}))


k = Index("k")
j = Index("j", within=k)
x, y, z = Symbol("x", k), Symbol("y", k), Symbol("z", j)


@pytest.mark.parametrize(
    "claim",
    [
        Equation(Sum(k, x * y), Sum(k, x) * Sum(k, y)),
        Equation(Sum(k, x / y), Sum(k, x) / Sum(k, y)),
        Equation(Sum(k, x / (1 - y)), Sum(k, x) / (1 - y)),
        Equation(Sum(k, x + 1), Sum(k, x) + 1),
        Equation(Sum(k, x * Sum(j, z)), Sum(k, x) * Sum(j, z)),
        Equation(Sum(k, x * Sum(j, x)), Sum(k, x * x) * Sum(j, Number(1))),
        Equation(dr(x * y), dr(x) * dr(y)),
        Equation(x / (y - y), y / (y - y)),
    ],
)
def test_common_fallacies_are_not_proved(claim):
    assert not is_proved(Theorem(claim))
