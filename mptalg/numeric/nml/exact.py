"""Exact C_NML: the logarithm of the maximised likelihood, summed over all data sets."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.algebra.design import Design
from mptalg.algebra.structure import Joins, as_joins, independent_parts, multinomial_categories
from mptalg.core import work
from mptalg.core.arrays import Floats, Ints
from mptalg.core.tree import Fork
from mptalg.numeric.fia.integral import Estimate
from mptalg.numeric.fit.optimum import Likelihood, log_factorial, x_log_y
from mptalg.numeric.nml import data_sets
from mptalg.numeric.nml.maxima import maxima

# Costs are nominal nanoseconds. A chunk is worth sending to a worker, and its counts fit the cache.
_CHUNK, _CHUNK_CELLS, _LEAST_CHUNK = 5e7, 2**19, 16
# What Python takes to start an enumeration, to plan a part, and for one step of a convolution.
_SET_UP, _PLANNING, _STEP = 1e6, 1e5, 3e3
# Numbering a data set and weighing it, for each category.
_CELL = 30
# Below these costs, a search for a cheaper way would take longer than it saves.
_WORTH_GROUPING, _WORTH_MIRRORING, _WORTH_COMPARING = 1e8, 5e8, 1e9
# From this size on, the asymptotic series of the binomial is exact to rounding.
_ASYMPTOTIC = 10**8
# Keeps an astronomical count of data sets within the range of floats.
_COUNTLESS = 10**100


class Plan(NamedTuple):
    """A way to the exact value, with its cost in nominal nanoseconds, known before it is run."""

    cost: float
    run: Callable[[Executor | None], Estimate]
    """The error is 0 unless some fits did not converge."""


def number_of_data_sets(design: Design) -> int:
    return data_sets.count(*_dimensions(design))


def plan(part: Design, reach: float) -> Plan:
    """The cheapest way for one of `independent_parts`. Planning costs a part of `reach` at most."""
    if count := multinomial_categories(part):
        return Plan(0.0, lambda _: Estimate(multinomial(count, int(part.sizes[0]))))
    if (joins := as_joins(part)) and (
        convolution := _convolution(joins, int(part.sizes[0]))
    ).cost < _WORTH_COMPARING:
        return convolution
    enumeration = enumerated(part, grouping=reach / 4)
    return convolution if joins and convolution.cost < enumeration.cost else enumeration


def multinomial(categories: int, size: int) -> float:
    """Z(J+2) = Z(J+1) + (N/J) Z(J) (Kontkanen and Myllymäki), from Z(2) = Σ_k N!/((N−k)! N^k)."""
    if size > _ASYMPTOTIC:
        root = math.sqrt(math.pi * size / 2)
        ratio = root + 2 / 3 + root / (12 * size) - 4 / (135 * size)
    else:
        # Later terms are below e^−50.
        steps = np.arange(min(size, 100 + 10 * math.isqrt(size)))
        ratio = 1 + float(np.cumprod(1 - steps / max(size, 1)).sum())
    total = 0.0
    for j in range(1, categories):
        total += math.log(ratio)
        ratio = 1 + size / (j * ratio)
    return total


def enumerated(design: Design, grouping: float) -> Plan:
    """Fit every data set, or one of each class if `grouping` nanoseconds suffice to find them."""
    likelihood = Likelihood(design.model)
    sizes, widths = _dimensions(design)
    count = data_sets.count(sizes, widths)
    each = likelihood.cost + _CELL * sum(widths)
    classes = None
    if count > _WORTH_GROUPING / each and (
        classes := data_sets.classes(likelihood, sizes, grouping)
    ):
        if len(classes.key) * each > _WORTH_MIRRORING:
            classes = data_sets.mirrored(likelihood, sizes, classes)
        count = len(classes.key)
    step = int(min(max(_CHUNK / each, _LEAST_CHUNK), _CHUNK_CELLS / sum(widths) + 1))

    def chunks() -> Iterator[tuple[range | Ints, Floats | None]]:
        for start in range(0, count, step):
            rows = slice(start, start + step)
            yield (
                (classes.number[rows], classes.log_weight[rows])
                if classes
                else (range(count)[rows], None)
            )

    def run(executor: Executor | None) -> Estimate:
        job = functools.partial(_log_sum, likelihood, sizes, widths)
        sums = work.spread(job, chunks(), "Fitting every data set", -(-count // step), executor)
        found, possible = functools.reduce(np.logaddexp, sums).tolist()
        return Estimate(found, possible - found)

    return Plan(_SET_UP + min(count, _COUNTLESS) * each, run)


def _dimensions(design: Design) -> tuple[list[int], list[int]]:
    return list(map(int, design.sizes)), [len(tree.labels) for tree in design.model.trees]


def _log_sum(
    likelihood: Likelihood,
    sizes: Sequence[int],
    widths: Sequence[int],
    chunk: tuple[range | Ints, Floats | None],
) -> Floats:
    """Of the maxima that were found, and of what they may be."""
    numbers, log_weight = chunk
    if isinstance(numbers, range):
        numbers = np.arange(numbers.start, numbers.stop)
    counts = data_sets.numbered(sizes, widths, numbers)
    if log_weight is None:
        log_weight = likelihood.log_coefficient(counts)
    else:
        log_weight = log_weight - (counts * likelihood.log_constants).sum(axis=1)
    best = maxima(likelihood, counts)
    terms = best.kernel + log_weight
    return np.array([log_sum_exp(terms), log_sum_exp(terms + best.shortfall)])


def log_sum_exp(logs: Floats) -> float:
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).sum()))


def _convolution(joins: Joins, size: int) -> Plan:
    """Z(N) = Σ_n C(N, n) p^n (1−p)^(N−n) Z₁(n) Z₂(N−n), with p = n/N or the fork's constant."""

    def plans(leaf: Design, n: int) -> list[Plan]:
        return [plan(part, reach=0) for part in independent_parts(attrs.evolve(leaf, sizes=(n,)))]

    leaves = {item.shape: item for item in joins if not isinstance(item, Fork)}
    parts = sum(_PLANNING + sum(p.cost for p in plans(leaf, size)) for leaf in leaves.values())

    def run(executor: Executor | None) -> Estimate:
        n = np.arange(size + 1.0)
        curves, errors = {}, {}
        for shape, leaf in leaves.items():
            found = [[p.run(executor) for p in plans(leaf, k)] for k in range(size + 1)]
            curves[shape] = np.array([sum(x.value for x in estimates) for estimates in found])
            errors[shape] = max(sum(x.error for x in estimates) for estimates in found)
        factorials, powers = log_factorial(n), x_log_y(n, n)
        stack: list[Floats] = []
        for item in reversed(joins):
            if not isinstance(item, Fork):
                stack.append(curves[item.shape])
                continue
            yes, no = stack.pop() - factorials, stack.pop() - factorials
            if isinstance(item.weight, str):
                yes, no, scale = yes + powers, no + powers, factorials - powers
            else:
                yes, no = yes + n * math.log(item.weight), no + n * math.log(1 - item.weight)
                scale = factorials
            stack.append(scale + [log_sum_exp(yes[: k + 1] + no[k::-1]) for k in range(size + 1)])
        error = sum(errors[item.shape] for item in joins if not isinstance(item, Fork))
        return Estimate(float(stack[0][size]), error)

    return Plan(size * (parts + len(joins) * (_STEP + size)), run)
