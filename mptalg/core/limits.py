"""The sizes past which mptalg refuses before it spends time or memory."""

from __future__ import annotations

from typing import NamedTuple

from mptalg.errors import LimitError, Span


class Limit(NamedTuple):
    most: int
    unit: str

    def check(self, amount: float, span: Span | None = None) -> None:
        if amount > self.most:
            raise LimitError(f"this is past the limit of {self.most:,} {self.unit}", span)


FILE_SIZE = Limit(10 * 2**20, "bytes (10 MB) in a model file")
BRANCHES = Limit(200_000, "branches")
PARAMETERS = Limit(2_000, "parameters")
DEPTH = Limit(2_000, "levels of depth")
ROWS = Limit(1_000_000, "data rows")
DIGITS = Limit(1_000, "digits in a number")
SAMPLE_SIZE = Limit(10**15, "observations in a tree")
BUDGET = Limit(10**9, "nominal CPU seconds in a budget")
CALLS = Limit(200_000, "different function calls in a statement")
ITEMS = Limit(200_000, "items of ranges and loops in a statement")
MODELS = Limit(10_000, "models from one statement")
NAME_LENGTH = Limit(1_000, "characters in a name with indices")
BUILT = Limit(10_000_000, "branches built on the way to one model")
TABLE_SIZE = Limit(2**30, "bytes (1 GB) in a data file")
TREES = Limit(10_000_000, "trees in an enumeration")
TRIES = Limit(10, "constraints to try")
LATTICE = Limit(256, "models in a lattice")
DRAWN = Limit(3_000, "branches in a drawing")

# A level of a tree may take a call, an `if` or a `where`, and a choice.
_NESTING_PER_LEVEL = 3


def check_nesting(expressions: int) -> None:
    """For this many expressions that stand one inside the other."""
    DEPTH.check(expressions // _NESTING_PER_LEVEL)
