"""The Fisher information of a whole sample as a formula, and its factored determinant."""

from __future__ import annotations

import functools
import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from mptalg.core.constraints import connected
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import CALL, Ring
from mptalg.symbolic.arithmetic.products import ONE, ZERO, Product, Products
from mptalg.symbolic.rank import entangled

_Row: TypeAlias = dict[int, Product]
"""The entries that are not 0, by their column."""

# The terms of a tree are put over one denominator only if they are this short in all.
_SHORT_SUM = 40


def size_variable(tree: int) -> str:
    """The unknown size of the tree in this place. No parameter's name has a line break."""
    return f"\n{tree}"


class _Sample(NamedTuple):
    """A tree, with its proportional categories merged, which keeps the information."""

    size: Product
    probabilities: list[Product]
    branches: list[Polynomial]


class Information:
    """Without `sizes`, they are variables. Methods raise `OutOfBudget`."""

    def __init__(self, model: Model, sizes: Sequence[float] | None, budget: Budget) -> None:
        self.parameters = model.parameters
        unknown = [size_variable(k) for k in range(len(model.trees)) if sizes is None]
        self.products = Products(Ring([*self.parameters, *unknown], budget))
        weights = [
            *map(self.products.variable, unknown),
            *(Product(Fraction(str(size))) for size in sizes or ()),
        ]
        observed = [(tree, n) for tree, n in zip(model.resolved, weights) if n]
        self._samples = [self._sample(tree.equations.values(), n) for tree, n in observed]
        self._entangled = entangled(p for tree, _ in observed for p in tree.equations.values())
        self._column = {name: s for s, name in enumerate(self.parameters)}

    def _sample(self, equations: Iterable[Polynomial], size: Product) -> _Sample:
        merged: dict[frozenset[object], tuple[Product, Polynomial]] = {}
        for equation in equations:
            if p := self.products.sum(self.products.branches(equation)):
                earlier, branches = merged.get(key := frozenset(p.powers.items()), (ZERO, []))
                merged[key] = (
                    Product(earlier.constant + p.constant, p.powers),
                    [*branches, *equation],
                )
        return _Sample(size, [p for p, _ in merged.values()], [b for _, b in merged.values()])

    def _gradient(self, p: Product, names: Iterable[str]) -> _Row:
        self.products.ring.budget.spend(CALL * len(p.powers) * (1 + len(own := p.variables)))
        slopes = ((x, self.products.derivative(p, x)) for x in names if x in own)
        return {self._column[x]: slope for x, slope in slopes if slope}

    def matrix(self) -> dict[tuple[int, int], list[Product]]:
        """The entries on and above the diagonal that are not 0, each as a sum."""
        return self._entries(self._samples)

    def _entries(self, samples: Sequence[_Sample]) -> dict[tuple[int, int], list[Product]]:
        entries: dict[tuple[int, int], list[Product]] = {}
        for sample in samples:
            for place, terms in self._of_one(sample).items():
                if len(terms) > 1 and sum(term.length for term in terms) <= _SHORT_SUM:
                    whole = [self.products.sum(terms)]
                    terms = min(whole, terms, key=lambda sum_: sum(x.length for x in sum_))
                entries.setdefault(place, []).extend(sample.size * x for x in terms if x)
        return {place: terms for place, terms in entries.items() if terms}

    def _of_one(self, sample: _Sample) -> dict[tuple[int, int], list[Product]]:
        """Σ ∇p ∇pᵀ / p. A separable θ has only a diagonal entry: its expected uses over θ(1−θ)."""
        products = self.products
        entries: dict[tuple[int, int], list[Product]] = {}
        uses: dict[str, list[Product]] = {}
        mixed = [x for x in self.parameters if x in self._entangled]
        for p, branches in zip(sample.probabilities, sample.branches):
            gradient = self._gradient(p, mixed)
            products.ring.budget.spend(CALL * len(gradient) ** 2 * len(p.powers))
            for r, s in itertools.combinations_with_replacement(gradient, 2):
                entries.setdefault((r, s), []).append(gradient[r] * gradient[s] / p)
            for name, yes, no in branches[0][1]:
                if name not in self._entangled:
                    uses.setdefault(name, []).append(p * Product(yes + no))
        for name, terms in uses.items():
            variance, s = Product(1, dict.fromkeys(products.sides(name), 1)), self._column[name]
            entries[s, s] = [products.sum(terms) / variance]
        return entries

    def determinant(self) -> Product:
        """The product over groups of trees that share no parameter."""
        samples = self._distinct_samples()
        links: list[list[int | str]] = [
            [k, *(x for x in self.parameters if x in present)]
            for k, sample in enumerate(samples)
            if (present := set().union(*(p.variables for p in sample.probabilities)))
        ]
        groups = connected(links)
        if sum(isinstance(x, str) for group in groups for x in group) < len(self.parameters):
            return ZERO
        total = ONE
        for group in groups:
            own = [samples[k] for k in group if isinstance(k, int)]
            names = [x for x in self.parameters if x in group]
            spare = sum(len(sample.probabilities) - 1 for sample in own) - len(names)
            if spare < len(self._entangled.intersection(names)):
                total *= self._from_covariance(own, names)
            else:
                total *= self._from_entries(own, names)
        return total

    def _distinct_samples(self) -> list[_Sample]:
        """Trees with the same probabilities are one larger sample."""
        alike: dict[frozenset[object], list[_Sample]] = {}
        for sample in self._samples:
            key = frozenset(p.key for p in sample.probabilities)
            alike.setdefault(key, []).append(sample)
        return [
            same[0]._replace(size=self.products.sum(sample.size for sample in same))
            for same in alike.values()
        ]

    def _from_entries(self, samples: Sequence[_Sample], names: Sequence[str]) -> Product:
        rows: dict[int, _Row] = {self._column[x]: {} for x in names}
        for (r, s), terms in self._entries(samples).items():
            if entry := self.products.sum(terms):
                rows[r][s] = rows[s][r] = entry
        return self._definite_determinant(rows)

    def _from_covariance(self, samples: Sequence[_Sample], names: Sequence[str]) -> Product:
        """det(Jᵀ Σ⁻¹ J) = det(B)² det(K Σ Kᵀ) / det Σ, which is short if there are few invariants.

        Σ is the covariance of the free proportions and J their Jacobian. B is a square part of J,
        and K the basis of J's left null space that is the identity on the other rows.
        """
        total, width = ONE, len(self.parameters)
        free: list[tuple[int, Product]] = []
        for k, sample in enumerate(samples):
            free += [(k, p) for p in sorted(sample.probabilities, key=lambda p: p.length)[:-1]]
            total *= sample.size ** (len(sample.probabilities) - 1)
            total /= functools.reduce(operator.mul, sample.probabilities)
        # The further columns record how each row was combined.
        rows = [self._gradient(p, names) | {width + j: ONE} for j, (_, p) in enumerate(free)]
        columns = {self._column[x] for x in names}
        while columns:
            self.products.ring.budget.spend(CALL * sum(map(len, rows)))
            uses = Counter(s for row in rows for s in row)
            if not all(uses[s] for s in columns):
                return ZERO
            _, _, j, s = min(
                ((uses[s] - 1) * (len(row) - 1), row[s].length, j, s)
                for j, row in enumerate(rows)
                for s in row.keys() & columns
            )
            pivot = rows.pop(j)
            total *= pivot[s] ** 2
            rows = [self._eliminated(row, pivot, s) for row in rows]
            columns.remove(s)
        covariance: dict[int, _Row] = {a: {} for a in range(len(rows))}
        weights = [[(*free[j - width], entry) for j, entry in row.items()] for row in rows]
        for a, b in itertools.combinations_with_replacement(covariance, 2):
            if entry := self._covariance(weights[a], weights[b], samples):
                covariance[a][b] = covariance[b][a] = entry
        return total * self._definite_determinant(covariance)

    def _covariance(
        self,
        first: Sequence[tuple[int, Product, Product]],
        second: Sequence[tuple[int, Product, Product]],
        samples: Sequence[_Sample],
    ) -> Product:
        """Of two weighted sums of proportions, each given as (tree, probability, weight)."""
        add, terms = self.products.sum, []
        for k, sample in enumerate(samples):
            u, v = ({p: w for tree, p, w in side if tree == k} for side in (first, second))
            if u and v:
                means = add(p * w for p, w in u.items()) * add(p * w for p, w in v.items())
                terms.append(add([*(p * u[p] * v[p] for p in u if p in v), -means]) / sample.size)
        return add(terms)

    def _definite_determinant(self, rows: dict[int, _Row]) -> Product:
        """Of a positive semidefinite matrix, in which any diagonal entry may be the pivot."""
        total = ONE
        while rows:
            self.products.ring.budget.spend(CALL * len(rows))
            if any(s not in row for s, row in rows.items()):
                return ZERO
            s = min(rows, key=lambda s: (len(rows[s]), rows[s][s].length))
            pivot = rows.pop(s)
            total *= pivot[s]
            rows = {r: self._eliminated(row, pivot, s) for r, row in rows.items()}
        return total

    def _eliminated(self, row: _Row, pivot: _Row, column: int) -> _Row:
        if column not in row:
            return row
        ratio = -row[column] / pivot[column]
        self.products.ring.budget.spend(CALL * len(pivot) * (1 + len(ratio.powers)))
        changed = {
            s: self.products.sum([row.get(s, ZERO), ratio * entry]) if s != column else ZERO
            for s, entry in pivot.items()
        }
        return {s: entry for s, entry in (row | changed).items() if entry}
