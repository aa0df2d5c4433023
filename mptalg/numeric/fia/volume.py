"""What floating-point arithmetic adds to a Fisher volume, and where it fails."""

from __future__ import annotations

import math

from mptalg.algebra.design import Design
from mptalg.errors import UnavailableError

# A range that is narrower, beside its upper end, has fewer than six good digits in floating point.
_NARROWEST = 1e-10


def ln_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def check_widths(design: Design) -> None:
    for name, (low, high) in design.model.constraints.ranges.items():
        if high - low < _NARROWEST * max(float(high), _NARROWEST):
            raise UnavailableError(
                f"the range of `{name}` is too narrow for floating-point arithmetic",
                help="fix it at one value",
            )
