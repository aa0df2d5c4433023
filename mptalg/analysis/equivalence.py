"""Whether every distribution of one model is also a distribution of another."""

from __future__ import annotations

import attrs

from mptalg.algebra.structure import is_saturated
from mptalg.analysis.witnesses import Witness, search_witness
from mptalg.core import polynomial
from mptalg.core.alignment import alignment
from mptalg.core.constraints import UNIT, Constraints
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.core.formula import Formula, Meaning, composed, terms_of
from mptalg.core.model import Model
from mptalg.core.residues import GenericPoint
from mptalg.errors import UnavailableError
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.symbolic.rank import generic_rank


@attrs.frozen
class Answer:
    """True or false in an `if`. An undecided one raises `UnavailableError` there, with `cause`."""

    verdict: Verdict
    evidence: Evidence
    witness: Witness | None = None
    cause: str = ""
    """Why it is undecided, or refuted other than by its witness."""

    @property
    def method(self) -> str:
        return "exact" if self.evidence == Evidence.PROVED else "numerical"

    @property
    def holds(self) -> bool:
        if self.verdict == Verdict.UNDECIDED:
            raise UnavailableError(self.cause)
        return self.verdict == Verdict.HOLDS

    def __bool__(self) -> bool:
        return self.holds


def nested(inner: Model, outer: Model, seed: int = 0) -> Answer:
    """Whether `outer` has every distribution of `inner`."""
    order = alignment(inner, outer)
    if _has_every_distribution(outer) or _special_case(inner, outer, order):
        return Answer(Verdict.HOLDS, Evidence.PROVED)
    own, other = (generic_rank(model.equations, model.parameters).rank for model in (inner, outer))
    answer = nested_by_search(Likelihood(inner), Likelihood(outer), seed)
    if own > other:
        cause = f"`{inner.name}` has rank {own}, and `{outer.name}` only {other}"
        return Answer(Verdict.REFUTED, Evidence.PROVED, answer.witness, cause)
    return answer


def nested_by_search(
    inner: Likelihood, outer: Likelihood, seed: int = 0, effort: float = 1
) -> Answer:
    """The numerical part of `nested`. A low `effort` risks only a false no."""
    witness, converged = search_witness(inner, outer, seed, effort)
    if not converged:
        cause = (
            f"whether `{inner.model.name}` is nested in `{outer.model.name}` is undecided: "
            "the fits of the second to some predictions of the first did not converge"
        )
        return Answer(Verdict.UNDECIDED, Evidence.NUMERICAL, cause=cause)
    return Answer(Verdict.REFUTED if witness else Verdict.HOLDS, Evidence.NUMERICAL, witness)


def equivalent(first: Model, second: Model, seed: int = 0) -> Answer:
    """Whether both have the same distributions."""
    if (forth := nested(first, second, seed)).verdict == Verdict.REFUTED:
        return forth
    if (back := nested(second, first, seed)).verdict != Verdict.HOLDS:
        return back
    return attrs.evolve(forth, evidence=weakest(forth.evidence, back.evidence))


def _has_every_distribution(model: Model) -> bool:
    return (
        not model.constraints.ranges
        and all(map(is_saturated, model.resolved))
        and len(model.parameters) == sum(len(tree.parameters) for tree in model.resolved)
    )


def _special_case(inner: Model, outer: Model, order: list[int]) -> bool:
    """Whether giving each parameter of `outer` its meaning in `inner` turns one into the other."""
    if not set(outer.parameters) <= set(inner.written_parameters):
        return False
    meaning = inner.constraints.meaning
    equations = [composed(equation, meaning) for equation in outer.equations]
    point = GenericPoint([*equations, *inner.equations])
    return all(
        point.value(equation) == point.value(inner.equations[j])
        for equation, j in zip(equations, order)
    ) and all(
        _implied(inner.constraints, *(meaning(x) if isinstance(x, str) else x for x in (low, high)))
        for low, high in outer.constraints.inequalities()
    )


def _implied(constraints: Constraints, low: Meaning, high: Meaning) -> bool:
    if isinstance(low, Formula) or isinstance(high, Formula):
        gap = polynomial.difference(terms_of(high), terms_of(low))
        return polynomial.without_minus(gap) is not None
    most = constraints.ranges.get(low, UNIT)[1] if isinstance(low, str) else low
    least = constraints.ranges.get(high, UNIT)[0] if isinstance(high, str) else high
    names = {x for x in (low, high) if isinstance(x, str)}
    return low == high or most <= least or (low, high) in constraints.on(names).order
