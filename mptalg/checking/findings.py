"""What a law returns: two sides, each a sum of named terms, and how they are judged.

A side is measured exactly (rational numbers and matrices), by enumerating data sets, or by
integrating. None of these uses a structural shortcut.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import attrs
import numpy as np

from mptalg.algebra.design import Design
from mptalg.analysis import complexity
from mptalg.checking import verdicts
from mptalg.checking.verdicts import Approximation, Decision, Exact, pivots, propagated
from mptalg.core import exact
from mptalg.core.checks import check_choice, positive
from mptalg.core.evidence import Evidence, Verdict
from mptalg.core.model import Model, Sizes
from mptalg.numeric.fia.integral import integrate
from mptalg.numeric.fia.integrand import Integrand

Measured: TypeAlias = Callable[[int], Approximation]
"""Computes a value at a level of precision."""
Summand: TypeAlias = "Exact | float | Measured"
Side: TypeAlias = Mapping[str, Summand]

# A fifth of the 0.01 to which C_FIA is reported, and still cheap to reach on small trees.
_WITHIN = 0.002
# Of one integral, at each level. The first settles clear inequalities, the third most equalities.
_TOLERANCES = (4e-3, 3e-4, 1e-4, 3e-5)
# For one integral in nominal nanoseconds, and for one enumeration in nominal seconds.
_INTEGRAL_BUDGET, _ENUMERATION_BUDGET = 2e9, 100


@attrs.frozen(slots=False, repr=False)
class Finding:
    """`left sign right`, where the sign is `==`, `<=` or `<`. True in an `if` when it holds.

    For matrices, `<=` means that the difference is positive semidefinite.
    """

    statement: str
    left_terms: Side
    sign: str
    right_terms: Side
    failed_preconditions: tuple[str, ...] = ()
    within: float = _WITHIN
    """By how much integrals may miss `==` and `<=`. Other values have no such tolerance."""

    @property
    def evidence(self) -> Evidence:
        terms = (*self.left_terms.values(), *self.right_terms.values())
        is_exact = all(isinstance(term, Fraction | np.ndarray) for term in terms)
        return Evidence.PROVED if is_exact else Evidence.NUMERICAL

    @cached_property
    def _decision(self) -> Decision:
        if self.evidence == Evidence.PROVED:
            sides: tuple[Exact, Exact] = self.left_terms.values(), self.right_terms.values()
            left, right = (sum(side, Fraction(0)) for side in sides)
            return verdicts.decide_exactly(left, self.sign, right)
        found = verdicts.decide(
            lambda level: (_total(self.left_terms, level), _total(self.right_terms, level)),
            self.sign,
            default_within=self.within,
            attempts=verdicts.LEVELS,
        )
        if found.left is None or found.right is None:
            return found
        return found._replace(left=found.left.value, right=found.right.value)

    @property
    def verdict(self) -> Verdict:
        """Also undecided where a precondition fails, as the statement then claims nothing."""
        return Verdict.UNDECIDED if self.failed_preconditions else self._decision.verdict

    @property
    def cause(self) -> str:
        """Why it is undecided."""
        if self.failed_preconditions:
            return f"it needs that {' and that '.join(self.failed_preconditions)}"
        return self._decision.cause

    @property
    def left(self) -> Any:
        return self._decision.left

    @property
    def right(self) -> Any:
        return self._decision.right

    @property
    def error(self) -> float | None:
        """The standard error of the difference. Like the sides, None if they have no value."""
        return self._decision.error

    def __bool__(self) -> bool:
        return self.verdict == Verdict.HOLDS

    def __repr__(self) -> str:
        if self.failed_preconditions:
            return f"{self.statement} does not apply, as {self.cause}"
        parts = [str(self.evidence)]
        if self.left is not None:
            parts.append(f"{self.left} {self.sign} {self.right}")
        if self.error:
            parts.append(f"error {self.error:.1g}")
            if self.sign != "<":
                parts.append(f"within {self.within:g}")
        return f"{self.statement}: {self.verdict} ({', '.join(filter(None, [*parts, self.cause]))})"

    def with_tolerance(self, within: float) -> Finding:
        return attrs.evolve(self, within=positive(within, "the tolerance"))

    def without(self, term: str) -> Finding:
        """The statement with one term dropped."""
        check_choice(term, [*self.left_terms, *self.right_terms], "term")
        left, right = (
            {k: v for k, v in side.items() if k != term}
            for side in (self.left_terms, self.right_terms)
        )
        return attrs.evolve(self, left_terms=left, right_terms=right)

    def reversed(self) -> Finding:
        return attrs.evolve(self, left_terms=self.right_terms, right_terms=self.left_terms)

    def with_sign(self, sign: str) -> Finding:
        check_choice(sign, ("==", "<=", "<"), "sign")
        return attrs.evolve(self, sign=sign)

    def unconditional(self) -> Finding:
        """The statement with its preconditions removed."""
        return attrs.evolve(self, failed_preconditions=())


def unmet(conditions: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(text for text, met in conditions.items() if not met)


def _total(side: Side, level: int) -> Approximation:
    values = [x(level) if callable(x) else Approximation.of_complexity(x) for x in side.values()]
    return propagated(math.fsum(x.value for x in values), *((1, x) for x in values))


def determinant(information: Exact) -> Fraction:
    return Fraction(math.prod(pivots(information) or ()))


def values_for(model: Model, at: Mapping[str, Fraction]) -> dict[str, Fraction]:
    return {name: at[name] for name in model.parameters if name in at}


def information(
    model: Model, at: Mapping[str, Fraction], names: Sequence[str] | None = None, n: Sizes = 1
) -> Exact:
    """The exact Fisher information, padded with zeros to the parameters `names`."""
    names = model.parameters if names is None else names
    padded = np.full((len(names), len(names)), Fraction(0))
    index = [names.index(name) for name in model.parameters]
    for r, row in zip(index, exact.fisher(model, values_for(model, at), n)):
        padded[r, index] = row
    return padded


def has_full_rank(model: Model) -> bool:
    return complexity.dimension(model) == len(model.parameters)


def integral(model: Model, n: Sizes) -> Measured:
    """Equation 6 as it stands: for a many-to-one model it counts distributions repeatedly."""
    design = Design.of(model, model.sizes(n))
    # Equal designs get the same points, and so the same error.
    source = repr((design.model.trees, design.sizes, design.model.constraints))

    def measure(level: int) -> Approximation:
        if not design.parameters:
            return Approximation.of_complexity(0.0)
        rng = np.random.default_rng([level, *source.encode()])
        value, error = integrate(Integrand(design), _TOLERANCES[level], rng, _INTEGRAL_BUDGET)
        constant = len(design.parameters) / 2 * math.log(2 * math.pi)
        return Approximation.of_complexity(value - constant, error, source)

    return measure


def _volume(model: Model, n: Sizes) -> Approximation:
    """The definition of C_FIA for a lower rank, so that dropping that precondition can be tried."""
    found = complexity.fia(model, n, method="direct")
    return Approximation.of_complexity(found.value, found.error, model)


@functools.lru_cache(maxsize=1024)
def _enumerated(model: Model, sizes: tuple[int, ...]) -> float:
    return complexity.nml(model, sizes, method="direct", budget=_ENUMERATION_BUDGET).value


def enumerated(model: Model, n: Sizes) -> float:
    return _enumerated(model, model.whole_sizes(n))


def later(value: Callable[[], float]) -> Measured:
    """A term that is computed only if the finding is judged."""
    return lambda _: Approximation.of_complexity(value())


def measured(measure: str, model: Model, n: Sizes) -> Measured:
    if measure == "fia":
        return integral(model, n) if has_full_rank(model) else lambda _: _volume(model, n)
    sizes = model.whole_sizes(n)
    return later(lambda: enumerated(model, sizes))
