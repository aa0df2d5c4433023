"""Exact vectors and matrices whose rows and columns are named by parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction

import attrs
import numpy as np

from mptalg.checking.verdicts import Exact
from mptalg.errors import MptError, suggestion

_ZERO = Fraction(0)


@attrs.frozen(eq=False)
class Matrix:
    """An entry that is not listed is 0, so matrices over different names can be added."""

    axes: int
    """1 for a vector."""
    names: tuple[str, ...]
    entries: Mapping[tuple[str, ...], Fraction]

    def dense(self, names: Sequence[str]) -> Exact:
        array = np.full((len(names),) * self.axes, _ZERO)
        position = {name: s for s, name in enumerate(names)}
        for key, value in self.entries.items():
            array[tuple(map(position.__getitem__, key))] = value
        return array

    def row(self, name: str) -> Matrix | Fraction:
        """Of a vector, its entry."""
        if name not in self.names:
            raise MptError(
                f"there is no entry for `{name}`", help=suggestion(name, self.names, "parameters")
            )
        if self.axes == 1:
            return self.entries.get((name,), _ZERO)
        return Matrix(
            1, self.names, {key[1:]: x for key, x in self.entries.items() if key[0] == name}
        )

    def scaled(self, factor: Fraction) -> Matrix:
        return Matrix(self.axes, self.names, {key: factor * x for key, x in self.entries.items()})


def common_names(matrices: Sequence[Matrix]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for matrix in matrices for name in matrix.names))


def alike(terms: Sequence[object]) -> list[Matrix]:
    """The terms of a sum or a comparison that has a matrix. Beside one, 0 is the zero matrix."""
    axes = {term.axes for term in terms if isinstance(term, Matrix)}
    if len(axes) > 1:
        raise MptError("a vector and a matrix do not go together", help="`outer(v)` is a matrix")
    if not all(isinstance(term, Matrix) or term == 0 for term in terms):
        raise MptError(
            "a matrix and a number do not go together",
            help="`det(I)` and an entry `I[a, b]` are numbers",
        )
    return [term if isinstance(term, Matrix) else Matrix(min(axes), (), {}) for term in terms]


def arithmetic(operands: Sequence[object], signs: Sequence[str]) -> Matrix:
    """A sum of matrices, or one matrix times and over numbers."""
    if signs[0] in "+-":
        terms, entries = alike(operands), dict[tuple[str, ...], Fraction]()
        for sign, term in zip(("+", *signs), terms):
            for key, x in term.entries.items():
                x = x if sign == "+" else -x
                entries[key] = entries[key] + x if key in entries else x
        return Matrix(terms[0].axes, common_names(terms), entries)
    factor, matrix = Fraction(1), None
    for sign, operand in zip(("*", *signs), operands):
        if isinstance(operand, Matrix) and sign == "*" and matrix is None:
            matrix = operand
        elif not isinstance(operand, Fraction) or sign == "^":
            raise MptError(
                "a matrix can only be multiplied or divided by a rational number",
                help="the product of two vectors is `outer(u, v)`",
            )
        elif sign == "/" and not operand:
            raise MptError("division by zero")
        else:
            factor = factor * operand if sign == "*" else factor / operand
    assert matrix is not None
    return matrix.scaled(factor)


def outer(first: Matrix, second: Matrix | None = None) -> Matrix:
    second = second or first
    if first.axes != 1 or second.axes != 1:
        raise MptError("`outer` takes vectors, such as a `gradient`")
    entries = {r + s: x * y for r, x in first.entries.items() for s, y in second.entries.items()}
    return Matrix(2, common_names([first, second]), entries)


def square(matrix: Matrix, function: str) -> Matrix:
    if matrix.axes != 2:
        raise MptError(f"`{function}` takes a matrix, not a vector", help="`outer(v)` is a matrix")
    return matrix


def det(matrix: Matrix) -> Fraction:
    from flint import fmpq, fmpq_mat

    names, entries = matrix.names, square(matrix, "det").entries
    flat = (entries.get((r, s), _ZERO) for r in names for s in names)
    value = fmpq_mat(len(names), len(names), [fmpq(*x.as_integer_ratio()) for x in flat]).det()
    return Fraction(int(value.p), int(value.q))
