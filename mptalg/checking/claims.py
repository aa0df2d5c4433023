"""Claims about models, as plain data. Building one runs no numerics."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import attrs

from mptalg.algebra.structure import proportional_labels
from mptalg.analysis import equivalence
from mptalg.analysis.identification import identify
from mptalg.checking import matrices
from mptalg.checking.matrices import Matrix
from mptalg.checking.quantities import Quantity
from mptalg.checking.verdicts import Doubt, decide_exactly
from mptalg.core.alignment import alignment
from mptalg.core.evidence import Evidence, Verdict
from mptalg.core.model import Model
from mptalg.core.notation import number_text
from mptalg.errors import MptError, listing


class Outcome(NamedTuple):
    verdict: Verdict
    evidence: Evidence
    detail: str = ""
    doubt: Doubt = Doubt.UNCOMPUTED
    """Read only if it is undecided."""


@attrs.frozen(eq=False)
class Comparison:
    left: Quantity
    sign: str
    right: Quantity
    within: Fraction


@attrs.frozen(eq=False)
class Logic:
    word: str
    operands: Sequence[Claim]


@attrs.frozen(eq=False)
class Fact:
    """What exact arithmetic settled as soon as it was stated."""

    holds: bool
    detail: str = ""


@attrs.frozen
class Predicate:
    """A question about models that takes a search. `answer` gets them, and then a seed."""

    answer: Callable[..., Outcome]
    models: tuple[Model, ...]


Claim: TypeAlias = Comparison | Logic | Fact | Predicate


def compare(left: Quantity, sign: str, right: Quantity, within: Fraction | None) -> Claim:
    if within is not None and within < 0:
        raise MptError("a tolerance cannot be negative")
    return Comparison(left, sign, right, within or Fraction(0))


def compare_matrices(sides: Sequence[object], sign: str) -> Fact:
    """`left <= right` means that the difference is positive semidefinite."""
    left, right = matrices.alike(sides)
    gap = matrices.arithmetic([left, right], ["-"])
    if sign == "==":
        for key in (key for key, x in gap.entries.items() if x):
            here, there = (number_text(side.entries.get(key, 0)) for side in (left, right))
            return Fact(False, f"at [{', '.join(key)}], {here} against {there}")
        return Fact(True)
    dense = matrices.square(gap, sign).dense(gap.names)
    # A quadratic form sees only the symmetric part.
    if decide_exactly(dense + dense.T, sign, 0).verdict == Verdict.HOLDS:
        return Fact(True)
    kind = "definite" if sign in ("<", ">") else "semidefinite"
    return Fact(False, f"the matrix is not {'positive' if '>' in sign else 'negative'} {kind}")


def psd(matrix: Matrix) -> Fact:
    return compare_matrices([matrices.square(matrix, "psd"), 0], ">=")


def logic(word: str, operands: Sequence[Claim]) -> Claim:
    return Logic(word, operands)


def _identification(model: Model, _: int) -> Outcome:
    found = identify(model)
    return Outcome(found.verdict, found.evidence, found.summary())


def identified(model: Model) -> Claim:
    return Predicate(_identification, (model,))


def shared_names(first: Model, second: Model) -> list[str]:
    parameters = set(first.written_parameters).intersection(second.written_parameters)
    return sorted(parameters.union(set(first.labels).intersection(second.labels)))


def disjoint(parts: Sequence[Model | Collection[str]]) -> Fact:
    """Of each two models or lists of names."""

    def names(part: Model | Collection[str]) -> set[str]:
        return {*part.written_parameters, *part.labels} if isinstance(part, Model) else set(part)

    for first, second in itertools.combinations(parts, 2):
        if isinstance(first, Model) and isinstance(second, Model):
            shared = shared_names(first, second)
        else:
            shared = sorted(names(first) & names(second))
        if shared:
            return Fact(False, f"both have {listing(shared)}")
    return Fact(True)


def proportional(model: Model, categories: Sequence[str]) -> Fact:
    """Whether, within each tree, their probabilities keep a constant ratio."""
    chosen = {cell for category in categories for cell in model.find(category)}
    return Fact(
        all(
            len({one for x, one in proportional_labels(tree).items() if (tree.name, x) in chosen})
            < 2
            for tree in model.resolved
        )
    )


def _outcome(answer: equivalence.Answer) -> Outcome:
    return Outcome(answer.verdict, answer.evidence, str(answer.witness or answer.cause))


def _nesting(inner: Model, outer: Model, seed: int) -> Outcome:
    return _outcome(equivalence.nested(inner, outer, seed))


def _equivalence(first: Model, second: Model, seed: int) -> Outcome:
    return _outcome(equivalence.equivalent(first, second, seed))


def nested(first: Model, second: Model) -> Claim:
    alignment(first, second)
    return Predicate(_nesting, (first, second))


def equivalent(first: Model, second: Model) -> Claim:
    alignment(first, second)
    return Predicate(_equivalence, (first, second))
