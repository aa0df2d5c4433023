"""Names, numbers and polynomials as users write them."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction

from mptalg.core.formula import Meaning, terms_of
from mptalg.core.polynomial import Polynomial

KEYWORDS = frozenset(
    {"let", "model", "tree", "where", "equations", "params", "categories"}
    | {"assert", "property", "given", "within", "and", "or", "not"}
)
_PLAIN = re.compile(r"[^\W\d]\w*")


def quoted(name: str, always: bool = False) -> str:
    if not always and _PLAIN.fullmatch(name) and name not in KEYWORDS:
        return name
    return f"`{name.replace('`', '``')}`"


def number_text(value: Fraction | int) -> str:
    """A short decimal where one is exact, otherwise a fraction."""
    if value.denominator == 1 or 10**6 % value.denominator:
        return str(value)
    whole, millionths = divmod(abs(int(value * 10**6)), 10**6)
    return f"{'-' * (value < 0)}{whole}.{millionths:06d}".rstrip("0")


def polynomial_text(
    terms: Polynomial, name: Callable[[str], str] = str, powers: bool = True
) -> str:
    def term(c: Fraction | int, factors: tuple[tuple[str, int, int], ...]) -> str:
        parts = [number_text(c)] if c != 1 or not factors else []
        for x, yes, no in factors:
            for base, power in (name(x), yes), (f"(1-{name(x)})", no):
                parts += [f"{base}^{power}"] if powers and power > 1 else [base] * power
        return "*".join(parts)

    signed = "".join(
        f" {'-' if c < 0 else '+'} {term(max(c, -c), factors)}" for c, factors in terms
    )
    return signed.removeprefix(" + ").strip() or "0"


def meaning_text(meaning: Meaning, name: Callable[[str], str] = str) -> str:
    return polynomial_text(terms_of(meaning), name)
