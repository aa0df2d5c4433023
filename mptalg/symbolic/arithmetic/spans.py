"""Sparse linear dependence modulo a prime."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Generic, TypeVar

from mptalg.symbolic.arithmetic.budget import Budget

_Key = TypeVar("_Key", bound=Hashable)
_Label = TypeVar("_Label", bound=Hashable)

# In operations: one entry of a row that is subtracted in Python.
_ENTRY = 10


class Subspace(Generic[_Key]):
    """Vectors, each reduced by those that were added before it."""

    def __init__(self, prime: int, budget: Budget) -> None:
        self.prime, self.budget = prime, budget
        self.rows: dict[_Key, dict[_Key, int]] = {}
        """By their leading keys."""

    def reduced(self, vector: Mapping[_Key, int]) -> dict[_Key, int]:
        """Empty if the vector lies in the span."""
        rest = {x: entry % self.prime for x, entry in vector.items()}
        self.budget.spend(len(self.rows))
        for leading, row in self.rows.items():
            if scale := rest.get(leading):
                self.budget.spend(_ENTRY * len(row))
                for x, entry in row.items():
                    rest[x] = (rest.get(x, 0) - scale * entry) % self.prime
        return {x: entry for x, entry in rest.items() if entry}

    def add(self, reduced: Mapping[_Key, int], leading: _Key) -> None:
        scale = pow(reduced[leading], -1, self.prime)
        self.rows[leading] = {x: entry * scale % self.prime for x, entry in reduced.items()}

    def extends(self, vector: Mapping[_Key, int]) -> bool:
        """Add the vector, unless it lies in the span."""
        if reduced := self.reduced(vector):
            self.add(reduced, next(iter(reduced)))
        return bool(reduced)


def circuits(
    vectors: Iterable[tuple[_Label, Mapping[_Key, int]]], prime: int, budget: Budget
) -> Iterator[dict[_Label, int]]:
    """For each vector that depends on earlier ones, the coefficients that say how."""
    span = Subspace[tuple[bool, Hashable]](prime, budget)
    labels: dict[Hashable, _Label] = {}
    for label, vector in vectors:
        labels[label] = label
        # Entries marked False keep track of which vectors were combined.
        marked: dict[tuple[bool, Hashable], int] = {(True, x): entry for x, entry in vector.items()}
        reduced = span.reduced({(False, label): 1, **marked})
        if leading := next((key for key in reduced if key[0]), None):
            span.add(reduced, leading)
        else:
            yield {labels[x]: entry for (_, x), entry in reduced.items()}
