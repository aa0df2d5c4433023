"""Direction numbers of the Sobol sequence. Importing `scipy.stats` for them would take 0.7 s."""

from __future__ import annotations

import functools
import itertools
from importlib import resources

import numpy as np

from mptalg.core.arrays import LANES, Bits, Floats

BITS = 32


@functools.lru_cache(maxsize=32)
def directions(dimensions: int) -> Bits:
    """A row for each dimension, with the bits of each number reversed, as the scramble needs."""
    rows = [[1] * BITS]
    with resources.files(__package__).joinpath("sobol.txt").open(encoding="ascii") as table:
        lines = (line for line in table if not line.startswith("#"))
        for line in itertools.islice(lines, max(dimensions - 1, 0)):
            polynomial, *m = map(int, line.split())
            degree = len(m)
            while len(m) < BITS:
                following = m[-degree]
                for k in range(1, degree + 1):
                    following ^= (polynomial >> (degree - k) & 1) * m[-k] << k
                m.append(following)
            rows.append(m)
    reversed_rows = [[int(f"{m:0{k + 1}b}"[::-1], 2) for k, m in enumerate(row)] for row in rows]
    return np.array(reversed_rows[:dimensions], dtype=np.uint32).reshape(dimensions, BITS)


def keys(rng: np.random.Generator, replicates: int, dimensions: int) -> Bits:
    """An independent scramble for each replicate."""
    return rng.integers(0, 2**32, (replicates, dimensions, 2), dtype=np.uint32)


def points(scramble: Bits, first: int, count: int) -> Floats:
    """In columns. `first` and `count` are multiples of LANES."""
    from mptalg.numeric.kernels.sampling import sobol_points

    u = np.empty((len(scramble), count))
    sobol_points(directions(len(scramble)), scramble, first, u)
    return u


@functools.lru_cache(maxsize=32)
def fixed_points(dimensions: int, count: int) -> Floats:
    """The first points of one fixed scramble, in columns. Callers must not change them."""
    scramble = keys(np.random.default_rng(0), 1, dimensions)[0]
    return points(scramble, 0, -(-count // LANES) * LANES)[:, :count]
