"""Fractions as long decimals, as the readers of MPTinR and TreeBUGS take no `1/3`."""

from __future__ import annotations

import decimal
import re
from fractions import Fraction

from mptalg.core.polynomial import Rational

_DIGITS = 20
"""More than a double holds, so that other tools lose nothing."""
_LARGEST_DENOMINATOR = 10**9
"""Fractions up to this differ within 18 digits, so at most one fits a decimal of 20."""
_LONG = re.compile(rf"\d{{{_DIGITS}}}")


def decimal_text(value: Rational) -> str:
    """Without an exponent, whose minus sign TreeBUGS takes for an operator."""
    quotient = decimal.Context(prec=_DIGITS).divide(value.numerator, value.denominator)
    return f"{quotient:f}"


def with_decimals(text: str) -> str:
    """An equation with each of its fractions as a decimal."""
    return re.sub(r"\d+/\d+", lambda match: decimal_text(Fraction(match[0])), text)


def has_long_decimals(text: str) -> bool:
    return bool(_LONG.search(text))


def restored(value: Rational) -> Fraction:
    """The simple fraction that `decimal_text` writes as this number, or else the number."""
    simple = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    return simple if Fraction(decimal_text(simple)) == value else Fraction(value)
