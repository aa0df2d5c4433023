"""Exact identity tests by arithmetic modulo a prime.

Two different polynomials of degree d agree at a random point with probability at most d/prime
(Schwartz and Zippel), so one evaluation decides an identity without expanding anything.
"""

from __future__ import annotations

import hashlib

from mptalg.core.polynomial import Polynomial, Rational, Term

PRIME = 2**127 - 1


def residue(value: Rational, prime: int = PRIME) -> int:
    if isinstance(value, int):
        return value % prime
    return value.numerator * pow(value.denominator, -1, prime) % prime


class GenericPoint(dict[str, int]):
    """A reproducible pseudo-random residue for every parameter name."""

    def __missing__(self, name: str) -> int:
        self[name] = int.from_bytes(hashlib.blake2s(name.encode()).digest()) % PRIME
        return self[name]

    def term(self, term: Term) -> int:
        value = residue(term[0])
        for name, yes, no in term[1]:
            theta = self[name]
            if yes + no == 1:
                value = value * (theta if yes else 1 - theta) % PRIME
            else:
                value = value * pow(theta, yes, PRIME) * pow(1 - theta, no, PRIME) % PRIME
        return value

    def value(self, polynomial: Polynomial) -> int:
        return sum(map(self.term, polynomial)) % PRIME
