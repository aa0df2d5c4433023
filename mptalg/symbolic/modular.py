"""Exact linear algebra modulo a prime that is small enough for 64-bit arrays."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mptalg.core.arrays import Ints
from mptalg.core.polynomial import Polynomial
from mptalg.core.residues import residue

PRIME = 2**31 - 1


def row_reduce(matrix: Ints) -> tuple[Ints, list[int]]:
    """The non-zero rows of the reduced echelon form, and the columns of their leading ones."""
    matrix = matrix % PRIME
    leading: list[int] = []
    for column in range(matrix.shape[1]):
        top = len(leading)
        rows = matrix[:, column].nonzero()[0]
        if not len(rows) or rows[-1] < top:
            continue
        source = rows[-1]
        pivot = matrix[source, column:] * pow(int(matrix[source, column]), -1, PRIME) % PRIME
        block = matrix[rows, column:]
        matrix[rows, column:] = (block - block[:, :1] * pivot) % PRIME
        matrix[source] = matrix[top]
        matrix[top, :column] = 0
        matrix[top, column:] = pivot
        leading.append(column)
    return matrix[: len(leading)], leading


def null_space(matrix: Ints) -> Ints:
    """A basis of the vectors that the matrix maps to 0, one in each row."""
    reduced, leading = row_reduce(matrix)
    free = np.setdiff1d(np.arange(matrix.shape[1]), leading, assume_unique=True)
    basis = np.zeros((len(free), matrix.shape[1]), dtype=np.int64)
    basis[np.arange(len(free)), free] = 1
    basis[:, leading] = -reduced[:, free].T % PRIME
    return basis


def values(polynomial: Polynomial, points: Mapping[str, Ints], count: int) -> Ints:
    """The polynomial at each of `count` points."""
    total = np.zeros(count, dtype=np.int64)
    for c, factors in polynomial:
        term = np.full(count, residue(c, PRIME), dtype=np.int64)
        for name, yes, no in factors:
            for _ in range(yes):
                term = term * points[name] % PRIME
            for _ in range(no):
                term = term * (1 - points[name]) % PRIME
        total += term
    return total % PRIME
