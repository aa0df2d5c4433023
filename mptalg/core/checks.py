"""Checks of arguments, so that every function refuses the same mistake in the same words."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence

import numpy as np

from mptalg.core import limits
from mptalg.errors import MptError, suggestion


def generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise MptError(f"the seed must be a whole number from 0 up, not {seed}")
    return np.random.default_rng(seed)


def check_choice(value: str, choices: Sequence[str], kind: str) -> None:
    if value not in choices:
        raise MptError(
            f"there is no {kind} `{value}`", help=suggestion(str(value), choices, "choices")
        )


def positive(value: float, name: str) -> float:
    if not isinstance(value, numbers.Real) or not 0 < value < math.inf:
        raise MptError(f"{name} must be a number above 0, not {value}")
    return float(value)


def check_samples(count: int, what: str = "samples") -> None:
    if not isinstance(count, int | np.integer) or count < 1:
        raise MptError(f"the number of {what} must be a whole number from 1 up, not {count}")
    limits.ROWS.check(count)


def check_probability(value: float, what: str) -> None:
    if not 0 < value < 1:
        raise MptError(f"{what} must lie between 0 and 1, not at {value}")
