"""All data sets of given sample sizes: counted, numbered, and grouped by sufficient statistics."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core import work
from mptalg.core.arrays import Floats, Ints
from mptalg.numeric.fit.optimum import Likelihood, log_factorial
from mptalg.numeric.nml.mirrors import mirrors

# Data sets that are merged at once, and classes that are kept: together about 200 MB.
_WINDOW, _MOST_CLASSES = 2**19, 1_500_000
# A pair of classes takes this many nominal nanoseconds to merge, so the most take a few seconds.
_MOST_PAIRS, _PAIR_COST = 30_000_000, 150
# With more categories, hardly any data sets share their statistics.
_MOST_CATEGORIES = 500


def count(sizes: Sequence[int], widths: Sequence[int]) -> int:
    """How many data sets there are, for trees with these sizes and numbers of categories."""
    return math.prod(math.comb(size + width - 1, width - 1) for size, width in zip(sizes, widths))


def count_text(number: int) -> str:
    return f"{number:,}" if number < 10**18 else f"about 10^{round(math.log10(number))}"


def numbered(sizes: Sequence[int], widths: Sequence[int], numbers: Ints) -> Floats:
    """The data sets with these numbers, by the combinatorial number system in each tree."""
    counts = np.empty((len(numbers), sum(widths)))
    end = counts.shape[1]
    for size, width in zip(reversed(sizes), reversed(widths)):
        numbers, number = np.divmod(numbers, count([size], [width]))
        # fewer[k][m] counts the ways to put fewer than m items into k + 2 categories.
        fewer: list[Ints] = []
        for _ in range(width - 2):
            fewer.append((fewer[-1] if fewer else np.arange(size + 1)).cumsum())
        left = np.full(len(number), size)
        for column in range(end - 1, end - width, -1):
            earlier = number
            if fewer:
                table = fewer.pop()
                earlier = table.searchsorted(number, side="right") - 1
                number = number - table[earlier]
            counts[:, column], left = left - earlier, earlier
        end -= width
        counts[:, end] = left
    return counts


class Classes(NamedTuple):
    """Data sets with the same sufficient statistics, and so the same estimates."""

    key: Ints
    number: Ints
    """One member of each class."""
    log_weight: Floats
    """ln of the sum, over the members, of the factors of the likelihood that have no parameter."""


def classes(likelihood: Likelihood, sizes: Sequence[int], budget: float) -> Classes | None:
    """The classes, convolved tree by tree; None if that takes too much time or memory."""
    most = min(_MOST_PAIRS, budget / _PAIR_COST)
    widths = np.diff(likelihood.tree_start).tolist()
    if count(sizes, widths) >= 2**62 or sum(widths) > _MOST_CATEGORIES:
        return None
    if any(count([size], [width]) * width > most for size, width in zip(sizes, widths)):
        return None
    keys = _keys(likelihood, np.arange(len(likelihood.cells)))
    joint: Classes | None = Classes(np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros(1))
    for size, start, width in zip(sizes, likelihood.tree_start, widths):
        own = slice(start, start + width)
        tree = _merged(_of_tree(size, keys[own], likelihood.log_constants[own]))
        if joint is None or tree is None or len(joint.key) * len(tree.key) > most:
            return None
        joint = _merged(_pairs(joint, tree, count([size], [width])))
    return joint


def mirrored(likelihood: Likelihood, sizes: Sequence[int], found: Classes) -> Classes:
    """With those classes merged that `mirrors` turn into one another."""
    if len(images := mirrors(likelihood)) == 1:
        return found
    widths = np.diff(likelihood.tree_start).tolist()
    keys = np.column_stack([_keys(likelihood, image) for image in images])
    least = [
        (numbered(sizes, widths, found.number[rows]).astype(np.int64) @ keys).min(axis=1)
        for rows in work.slices(len(found.key), max(1, _WINDOW // len(keys)))
    ]
    return _merged([found._replace(key=np.concatenate(least))]) or found


def _keys(likelihood: Likelihood, cells: Ints) -> Ints:
    """A random linear hash of the statistics, moved to these cells. Keys add up like counts."""
    statistics = likelihood.statistics(np.eye(len(likelihood.possible))).astype(np.int64)
    keys: Ints = statistics @ np.random.default_rng(0).integers(-(2**63), 2**63, len(cells))[cells]
    return keys


def _of_tree(size: int, keys: Ints, log_constants: Floats) -> Iterator[Classes]:
    for window in work.slices(count([size], [len(keys)]), 2 * _WINDOW // len(keys)):
        numbers = np.arange(window.start, window.stop)
        x = numbered([size], [len(keys)], numbers)
        log_weight = math.lgamma(size + 1) + (x * log_constants - log_factorial(x)).sum(axis=1)
        yield Classes(x.astype(np.int64) @ keys, numbers, log_weight)


def _pairs(first: Classes, second: Classes, radix: int) -> Iterator[Classes]:
    for rows in work.slices(len(first.key), max(1, _WINDOW // len(second.key))):
        yield Classes(
            np.add.outer(first.key[rows], second.key).ravel(),
            np.add.outer(first.number[rows] * radix, second.number).ravel(),
            np.add.outer(first.log_weight[rows], second.log_weight).ravel(),
        )


def _merged(windows: Iterable[Classes]) -> Classes | None:
    merged = Classes(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    for done, window in enumerate(windows):
        work.report("Grouping data sets", done)
        key, number, log_weight = (np.concatenate(pair) for pair in zip(merged, window))
        order = key.argsort(kind="stable")
        key = key[order]
        starts = np.flatnonzero(np.concatenate([[True], key[1:] != key[:-1]]))
        if len(starts) > _MOST_CLASSES:
            return None
        merged = Classes(
            key[starts], number[order[starts]], np.logaddexp.reduceat(log_weight[order], starts)
        )
    return merged
