"""No constant can collide with the prime of an exact test."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpz

import mptalg
from mptalg import laws, parse
from mptalg.analysis.complexity import dimension
from mptalg.core import polynomial
from mptalg.core.residues import LONG, SHORT, GenericPoint

# Well-known primes, and those that are drawn for a model without constants.
PRIMES = [
    2**31 - 1,
    2**61 - 1,
    2**127 - 1,
    *(GenericPoint([[(1, ())]], seed, bits).prime for seed in range(3) for bits in (SHORT, LONG)),
]


@pytest.mark.parametrize("prime", PRIMES)
def test_constants_made_of_a_prime(prime):
    small = Fraction(prime, 10 ** len(str(prime)))
    for c in small, 1 - small, Fraction(1, prime):
        assert dimension(parse(f"{c} ? (a ? X : Y) : b ? X : Z")) == 2
    # The two constants differ by a multiple of the prime.
    first, second = small / 7, 2 * small / 7
    rows = f"1/2 ? (a ? X : {first} ? Y : Z) : b ? X : {second} ? Y : Z"
    assert dimension(parse(rows)) == 2
    model = parse("g ? X : Y")
    assert not mptalg.nested(model.where(f"g = {first}"), model.where(f"g = {second}"))
    mixed = parse(f"{small} ? (a ? X : Z) : b ? (1/2 ? X : Y) : W")
    assert laws.proposition_3(mixed, ["X", "Y"]).sign == "<="


@pytest.mark.parametrize("bits", [SHORT, LONG])
def test_the_modulus_is_a_prime_and_the_value_is_that_of_the_fractions(bits):
    for k in range(2, 200):
        terms = [(Fraction(1, k), (("a", k % 7, 2),)), (k, (("a", 1, 0), ("b", 0, k % 5)))]
        point = GenericPoint([terms], bits=bits)
        assert fmpz(point.prime).is_prime() and point.prime.bit_length() == bits
        exact = polynomial.value_at(terms, {x: Fraction(point[x]) for x in "ab"})
        assert point.value(terms) == point.residue(exact)
        if bits == SHORT:
            many = point.elsewhere()
            many.coordinates.update({x: np.full(2, point[x]) for x in "ab"})
            assert many.value(terms).tolist() == [point.value(terms)] * 2
