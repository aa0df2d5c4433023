"""The maximum of the likelihood for many data sets: closed forms first, then multi-start Newton."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mptalg.core import polynomial, work
from mptalg.core.arrays import Floats, Ints
from mptalg.core.constraints import connected
from mptalg.core.model import Model
from mptalg.core.polynomial import Factor, Polynomial, Term
from mptalg.numeric.fit.block import Block, Optimum, Search
from mptalg.numeric.fit.logarithms import divergence, log_factorial, stirling_remainder, x_log_y
from mptalg.numeric.fit.resolution import LARGE_SAMPLE, Resolution, resolution_of
from mptalg.numeric.lowering import BranchTable, ints, lower
from mptalg.numeric.region import Region, region_of
from mptalg.symbolic.rank import common_factors

__all__ = ["Likelihood", "Optimum", "Search", "log_factorial", "x_log_y"]

# A chunk takes about this many nanoseconds, and its arrays stay in the processor's cache.
_CHUNK, _CHUNK_CELLS = 3e7, 2**18
# A map from counts to statistics with more entries is kept as a sparse matrix.
_DENSE_MAP = 2**16
# Keeps an empty tree from dividing by 0.
_TINY = 1e-300


class Likelihood:
    """A model's likelihood, as a product of cells raised to sufficient statistics.

    Each category's probability is a constant, times powers of θ and 1−θ, times what is left. Equal
    leftovers share a cell, and a parameter that is in none of them has a closed form.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        index = {name: s for s, name in enumerate(model.parameters)}
        # Statistic 2s counts θ_s and 2s+1 counts 1−θ_s; those of the leftovers follow.
        self.cells = [
            side(x) for x in index for side in (polynomial.variable, polynomial.complement)
        ]
        known: dict[frozenset[Term], int] = {}
        self._entries: list[tuple[int, int, int]] = []
        constants = []
        for j, equation in enumerate(model.equations):
            common = common_factors(equation)
            for name, a, b in common:
                sides = (j, 2 * index[name], a), (j, 2 * index[name] + 1, b)
                self._entries += [entry for entry in sides if entry[2]]
            leftover = _divided(equation, common) if len(equation) > 1 else equation
            if len(leftover) > 1:
                column = known.setdefault(frozenset(leftover), len(self.cells))
                if column == len(self.cells):
                    self.cells.append(leftover)
                self._entries.append((j, column, 1))
            c = leftover[0][0] if len(leftover) == 1 else 1
            constants.append(math.log(c.numerator) - math.log(c.denominator))
        self.log_constants = np.array(constants)
        self.possible = np.array([bool(equation) for equation in model.equations])
        widths = [len(labels) for labels in model.layout.values()]
        self.tree_start = ints([0, *itertools.accumulate(widths)])
        self.tree_of = np.arange(len(widths)).repeat(widths)
        self._blocks = self._find_blocks(index)
        coupled = {s for members, _, _ in self._blocks for s in members.tolist()}
        self.coupled = ints(sorted(coupled))
        self._coupled_cells = ints([k for _, cells, _ in self._blocks for k in cells.tolist()])
        self.separable = ints([s for s in index.values() if s not in coupled])

    def _find_blocks(self, index: dict[str, int]) -> list[tuple[Ints, Ints, Block]]:
        names = {k: polynomial.names(self.cells[k]) for k in range(2 * len(index), len(self.cells))}
        links: list[Sequence[int | str]] = [[k, *members] for k, members in names.items()]
        used = {column for _, column, _ in self._entries}
        blocks = []
        for members in connected([*links, *self.model.constraints.order]):
            own = [x for x in members if isinstance(x, str)]
            columns = [k for k in members if isinstance(k, int)]
            columns += [k for x in own for k in (2 * index[x], 2 * index[x] + 1) if k in used]
            block = Block(self.model, own, [self.cells[k] for k in columns])
            blocks.append((ints([index[x] for x in own]), ints(columns), block))
        return blocks

    @cached_property
    def region(self) -> Region:
        if self._whole_block:
            return self._whole_block.region
        return region_of(self.model.constraints, self.model.parameters)

    @cached_property
    def _whole_block(self) -> Block | None:
        """The block of all parameters in their order, if there is one. It is lowered already."""
        whole = list(range(len(self.model.parameters)))
        return next((block for own, _, block in self._blocks if own.tolist() == whole), None)

    @cached_property
    def _table(self) -> BranchTable:
        """The cells of all blocks, to be weighted with `statistics`."""
        return lower(self.cells, self.model.parameters)

    @cached_property
    def branches(self) -> BranchTable:
        """With a cell for each category."""
        return lower(self.model.equations, self.model.parameters)

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that one fit takes."""
        return self.climb_cost + sum(
            block.cost * (block.starts - 1) for _, _, block in self._blocks
        )

    @property
    def spent(self) -> float:
        """The nominal nanoseconds that searches have taken so far, which `cost` only foresees."""
        return sum(sum(block.iterations) * block.iteration_cost for _, _, block in self._blocks)

    @property
    def climb_cost(self) -> float:
        """The same from a single start."""
        climbs = sum(block.cost for _, _, block in self._blocks)
        return climbs + 15 * len(self.cells) + 10 * len(self.possible) + len(self._entries)

    @cached_property
    def _map(self) -> Floats:
        rows, columns, powers = ints(self._entries).reshape(-1, 3).T
        shape = (len(self.possible), len(self.cells))
        if shape[0] * shape[1] > _DENSE_MAP:
            from scipy.sparse import csr_array

            sparse: Floats = csr_array((powers.astype(float), (rows, columns)), shape)
            return sparse
        dense = np.zeros(shape)
        dense[rows, columns] = powers
        return dense

    def statistics(self, counts: Floats) -> Floats:
        if not isinstance(self._map, np.ndarray):
            return np.ascontiguousarray(counts @ self._map)
        # Not `@`: BLAS would start threads of its own, and round by the shape of the batch.
        product: Floats = np.einsum("ij,jk->ik", counts, self._map)
        return product

    def resolution(self, counts: Floats) -> Resolution:
        return resolution_of(self.statistics(counts).take(self._coupled_cells, axis=1))

    def totals(self, counts: Floats) -> Floats:
        """The sample size of each tree."""
        return np.add.reduceat(counts, self.tree_start[:-1], axis=1)

    def saturated(self, counts: Floats) -> Floats:
        """The kernel of the model that fits every possible category exactly."""
        counts = counts * self.possible
        sizes = self.totals(counts).take(self.tree_of, axis=1)
        total: Floats = x_log_y(counts, counts / np.maximum(sizes, _TINY)).sum(axis=1)
        return total

    def deviance(self, counts: Floats, theta: Floats) -> Floats:
        """G² at θ, over the possible categories, without a difference of two large sums."""
        counts = counts * self.possible
        expected = self.probabilities(theta) * self.totals(counts)[:, self.tree_of]
        total: Floats = 2 * divergence(counts, expected).sum(axis=1)
        return total

    def g2(self, counts: Floats, best: Optimum) -> Floats:
        """`deviance` at an optimum, from its kernel where that is precise enough."""
        g2 = 2 * (self.saturated(counts) - best.kernel)
        if (large := counts.sum(axis=1) > LARGE_SAMPLE).any():
            g2[large] = self.deviance(counts[large], best.theta[large])
        return g2

    def log_coefficient(self, counts: Floats) -> Floats:
        """ln of the multinomial coefficients, through Γ for counts that are not whole."""
        total: Floats = log_factorial(self.totals(counts)).sum(axis=1) - log_factorial(counts).sum(
            axis=1
        )
        return total

    def saturated_log_likelihood(self, counts: Floats) -> Floats:
        """With the coefficients, whose large terms cancel against those of the kernel."""
        trees, cells = stirling_remainder(self.totals(counts)), stirling_remainder(counts)
        total: Floats = trees.sum(axis=1) - cells.sum(axis=1)
        return total

    def probabilities(self, theta: Floats) -> Floats:
        from mptalg.numeric.kernels.information import cell_values

        p = np.empty((len(theta), len(self.possible)))
        cell_values(self.branches, np.ascontiguousarray(theta), p)
        return p

    def kernel(self, counts: Floats, theta: Floats) -> Floats:
        total: Floats = x_log_y(counts * self.possible, self.probabilities(theta)).sum(axis=1)
        return total

    def curvature(
        self, counts: Floats, theta: Floats, among: Ints
    ) -> tuple[Floats, Floats, Floats]:
        """For each row: the gradient, the negative Hessian's diagonal, and its block `among`."""
        from mptalg.numeric.kernels.information import derivatives

        statistics, (rows, count) = self.statistics(counts), theta.shape
        if self._whole_block:
            table, statistics = self._whole_block.table, statistics.take(self._coupled_cells, 1)
        else:
            table = self._table
        gradient, entries = np.empty(theta.shape), np.empty((rows, count + len(table.column)))
        theta = np.ascontiguousarray(theta)
        derivatives(table, statistics, theta, np.empty(rows), gradient, entries)
        slot = table.slot.take(among, axis=0).take(among, axis=1)
        return gradient, entries[:, :count], np.where(slot >= 0, entries.take(slot, axis=1), 0.0)

    def draw(self, p: Floats, sizes: Sequence[int], rng: np.random.Generator) -> Floats:
        """A data set for each row of category probabilities."""
        trees = np.split(p, self.tree_start[1:-1], axis=1)
        shares = (q / np.maximum(q.sum(axis=1, keepdims=True), _TINY) for q in trees)
        return np.hstack([rng.multinomial(n, q) for n, q in zip(sizes, shares)]).astype(np.float64)

    def maximise(self, counts: Floats, search: Search = Search()) -> Optimum:  # noqa: B008
        """The optimum for each row, on all threads."""
        each = max(self.cost * search.effort, self.climb_cost * max(search.starts, 1))
        width = len(self.possible) + len(self.cells)
        size = int(min(max(_CHUNK / (each + 1), 8), _CHUNK_CELLS / width + 1))
        if len(counts) <= size:
            return self._maximise(counts, search)

        def chunk(rows: slice) -> Optimum:
            return self._maximise(counts[rows], search.take(rows))

        chunks = work.slices(len(counts), size)
        parts = work.spread(chunk, chunks, "Fitting", len(chunks))
        return Optimum(*map(np.concatenate, zip(*parts)))

    def _maximise(self, counts: Floats, search: Search) -> Optimum:
        statistics = self.statistics(counts)
        kernel = np.einsum("ij,j->i", counts, self.log_constants)
        theta = np.empty((len(counts), len(self.model.parameters)))
        converged = np.ones(len(counts), np.bool_)
        if len(own := self.separable):
            yes, no = statistics[:, 2 * own], statistics[:, 2 * own + 1]
            estimate = np.divide(yes, yes + no, out=np.full(yes.shape, 0.5), where=yes + no > 0)
            if search.low is not None and search.high is not None:
                estimate = estimate.clip(search.low[:, own], search.high[:, own])
            elif self.model.constraints.bounds:
                estimate = estimate.clip(self.region.low[own], self.region.high[own])
            theta[:, own] = estimate
            kernel += (x_log_y(yes, estimate) + x_log_y(no, 1 - estimate)).sum(axis=1)
        if not self._blocks:
            return Optimum(kernel, theta, converged)
        tolerance = resolution_of(statistics.take(self._coupled_cells, axis=1)).tolerance
        for k, (members, columns, block) in enumerate(self._blocks):
            ceiling = np.full(len(counts), np.inf)
            if k == len(self._blocks) - 1 and search.effort:
                ceiling = (
                    self.saturated(counts) if search.enough is None else search.enough
                ) - kernel
            found = block.maximise(
                statistics.take(columns, axis=1), tolerance, ceiling, search.among(members)
            )
            kernel += found.kernel
            theta[:, members] = found.theta
            converged &= found.converged
        return Optimum(kernel, theta, converged)


def _divided(equation: Polynomial, common: Sequence[Factor]) -> Polynomial:
    if common:
        powers = {name: (a, b) for name, a, b in common}

        def lowered(name: str, a: int, b: int) -> Factor:
            return (
                (name, a - powers[name][0], b - powers[name][1]) if name in powers else (name, a, b)
            )

        terms = ((c, (lowered(*factor) for factor in factors)) for c, factors in equation)
        equation = [(c, tuple(f for f in factors if f[1] or f[2])) for c, factors in terms]
    return polynomial.collect(equation)
