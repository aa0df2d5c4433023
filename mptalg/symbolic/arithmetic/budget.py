"""A count of operations, so that an exact search ends at the same place on every machine."""

from __future__ import annotations

import threading


class _Meter(threading.local):
    operations = 0.0


METER = _Meter()
"""What this thread has spent from all budgets, for a caller that budgets many searches."""


class OutOfBudget(Exception):
    """Caught by whoever set the budget, who then says that the search is incomplete."""


class Budget:
    """An operation is about one product of two terms: 10 to 50 nanoseconds."""

    def __init__(self, operations: float, within: Budget | None = None) -> None:
        self.left, self._within = operations, within

    def spend(self, operations: float) -> None:
        """Call it before the work. What is refused is not charged, so smaller steps may follow."""
        if operations > self.left:
            raise OutOfBudget
        if self._within:
            self._within.spend(operations)
        else:
            METER.operations += operations
        self.left -= operations

    def part(self, operations: float) -> Budget:
        """A limit for one attempt, whose spending also counts here."""
        return Budget(operations, self)
