"""Exact identity tests by arithmetic modulo a prime.

Two different polynomials of degree d agree at a random point with probability at most d/prime
(Schwartz and Zippel), so one evaluation decides an identity without expanding anything. That needs
them to differ modulo the prime, and any fixed prime divides some constant or some difference of
constants. So the prime is drawn from a hash of the constants themselves.
"""

from __future__ import annotations

import copy
import functools
import hashlib
import math
from collections.abc import Iterable
from typing import Any

from mptalg.core.polynomial import Factor, Polynomial, Rational, Term

LONG, SHORT = 127, 31
"""Bits of a prime: so many that chance plays no part, or so few that products fit 64-bit arrays."""

# Miller and Rabin's test with these is exact for short numbers, and as good for random long ones.
_BASES = (2, 7, 61)


class GenericPoint:
    """A reproducible pseudo-random prime for these polynomials, and a residue for every name.

    `coordinates` may be given values beforehand, also arrays that hold many points at once.
    """

    def __init__(self, polynomials: Iterable[Polynomial], seed: int = 0, bits: int = LONG) -> None:
        constants = {c.as_integer_ratio() for terms in polynomials for c, _ in terms if c}
        self.prime = _prime_for(frozenset(constants), seed, bits)
        self.coordinates: dict[str, Any] = {}
        self._powers: dict[Factor, Any] = {}
        self._draw = 0

    def elsewhere(self) -> GenericPoint:
        """An independent point with the same prime."""
        other = copy.copy(self)
        other.coordinates, other._powers, other._draw = {}, {}, self._draw + 1
        return other

    def __getitem__(self, name: str) -> Any:
        """Never 0 or 1, so that θ(1−θ) has an inverse."""
        if name not in self.coordinates:
            drawn = _hashed(f"{self.prime} {self._draw} {name}")
            self.coordinates[name] = 2 + drawn % (self.prime - 2)
        return self.coordinates[name]

    def residue(self, value: Rational) -> int:
        if isinstance(value, int):
            return value % self.prime
        return value.numerator * pow(value.denominator, -1, self.prime) % self.prime

    def term(self, term: Term) -> Any:
        constant, factors = term
        value, powers, prime = self.residue(constant), self._powers, self.prime
        for factor in factors:
            if factor not in powers:
                powers[factor] = self._power(*factor)
            value = value * powers[factor] % prime
        return value

    def value(self, polynomial: Polynomial) -> Any:
        return sum(map(self.term, polynomial)) % self.prime

    def _power(self, name: str, yes: int, no: int) -> Any:
        """θ^yes (1−θ)^no, by squaring, as `pow` takes no arrays."""
        x, value = self[name], 1
        if yes + no == 1:
            return (x if yes else 1 - x) % self.prime
        for base, exponent in (x, yes), (1 - x, no):
            while exponent:
                if exponent % 2:
                    value = value * base % self.prime
                if exponent := exponent // 2:
                    base = base * base % self.prime
        return value


def _hashed(text: str) -> int:
    return int.from_bytes(hashlib.blake2s(text.encode(errors="surrogatepass")).digest())


@functools.lru_cache(maxsize=1024)
def _prime_for(constants: frozenset[tuple[int, int]], seed: int, bits: int) -> int:
    """One that divides no numerator and no denominator."""
    drawn = _hashed(f"{seed} " + " ".join(f"{a:x}/{b:x}" for a, b in sorted(constants)))
    least = 1 << (bits - 1)
    while True:
        number = least + drawn % least | 1
        if _is_prime(number) and all(a % number and b % number for a, b in constants):
            return number
        drawn += 2


def _is_prime(odd: int) -> bool:
    if math.gcd(odd, 3 * 5 * 7 * 11 * 13 * 17 * 19 * 23) > 1:
        return False
    twos = ((odd - 1) & (1 - odd)).bit_length() - 1
    for base in _BASES:
        x = pow(base, (odd - 1) >> twos, odd)
        if x != 1 and all(pow(x, 2**k, odd) != odd - 1 for k in range(twos)):
            return False
    return True
