"""Exact linear algebra modulo a prime that is small enough for 64-bit arrays."""

from __future__ import annotations

from mptalg.core.arrays import Ints


def row_reduce(matrix: Ints, prime: int) -> tuple[Ints, list[int]]:
    """The non-zero rows of the reduced echelon form, and the columns of their leading ones."""
    matrix = matrix % prime
    leading: list[int] = []
    for column in range(matrix.shape[1]):
        top = len(leading)
        rows = matrix[:, column].nonzero()[0]
        if not len(rows) or rows[-1] < top:
            continue
        source = rows[-1]
        pivot = matrix[source, column:] * pow(int(matrix[source, column]), -1, prime) % prime
        block = matrix[rows, column:]
        matrix[rows, column:] = (block - block[:, :1] * pivot) % prime
        matrix[source] = matrix[top]
        matrix[top, :column] = 0
        matrix[top, column:] = pivot
        leading.append(column)
    return matrix[: len(leading)], leading
