"""Where a judge gets its complexities and the answers to its predicates."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.algebra.structure import without_idle_forks
from mptalg.analysis import complexity
from mptalg.checking.accounts import Premise
from mptalg.checking.claims import Outcome, Predicate
from mptalg.checking.quantities import Complexity
from mptalg.checking.verdicts import LEVELS, Approximation
from mptalg.core.arrays import Floats
from mptalg.core.evidence import Evidence
from mptalg.core.model import Model
from mptalg.core.tree import Fork, Leaf
from mptalg.errors import UnavailableError
from mptalg.numeric.fit.optimum import Likelihood, log_factorial
from mptalg.numeric.nml import data_sets, estimate, exact
from mptalg.numeric.nml.maxima import maxima
from mptalg.symbolic.arithmetic.budget import METER

# The standard errors asked for at first, and their divisors at each further level. C_NML is a
# plain Monte Carlo estimate, whose digits cost more than those of the integral.
_FIA_TOLERANCE, _FIA_STEP = 1e-3, 8
_NML_TOLERANCE, _NML_STEP = 1e-2, 4
_BUDGET = 20.0
# Equal seeds would correlate the errors of different models, so each seed owns this many.
_SEEDS = 1_000_003


class Measures:
    """For an `assert`: the best method for each model."""

    attempts = LEVELS - 1
    """The levels of precision at which a comparison is tried."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._runs = 0
        self._known: dict[tuple[Complexity, int], Approximation] = {}

    def _next_seed(self) -> int:
        self._runs += 1
        return self.seed * _SEEDS + self._runs - 1

    def answer(self, predicate: Predicate) -> Outcome:
        return predicate.answer(*predicate.models, self.seed)

    def complexity(self, wanted: Complexity, level: int) -> Approximation:
        known = self._known
        if (rough := known.get((wanted, 0))) and not rough.errors:
            return rough
        if (wanted, level) not in known:
            compute, tolerance = (
                (complexity.fia, _FIA_TOLERANCE / _FIA_STEP**level)
                if wanted.measure == "fia"
                else (complexity.nml, _NML_TOLERANCE / _NML_STEP**level)
            )
            found = compute(
                wanted.model, wanted.sizes, tolerance, self._next_seed(), "auto", _BUDGET
            )
            known[wanted, level] = Approximation.of_complexity(found.value, found.error, wanted)
        return known[wanted, level]


# A property has many cases, so each starts rougher and gets fewer nominal seconds.
_CASE_FIA_TOLERANCE, _CASE_NML_TOLERANCE, _CASE_BUDGET = 4e-3, 4e-2, 1.5
# Up to these nominal seconds, fitting every data set is no dearer than an estimate. Where that
# left a doubt, so many times as much may be spent.
_EXACT_REACH, _EXACT_REACH_STEP = 0.15, 4
# Up to so many data sets, a fit takes less time than the call, so all sample sizes go in one.
_FEW_DATA_SETS = 500
# What a fit may still lack counts as rounding below this.
_NEGLIGIBLE = 1e-10
# Shapes and answers that are kept: about 100 MB. Models recur only while a case's first trees stay.
_MOST_KEPT, _MOST_RECENT = 50_000, 256
_NANOSECONDS = 1e9
# Nominal seconds, from measured times on trees of 3 to 10 leaves.
_SHAPE_COST, _FITTING_COST, _INTEGRAL_COST, _OPERATION_COST = 2e-5, 5e-4, 1e-3, 3e-8
# For each parameter of an estimate.
_ESTIMATE_COST = 0.025
# For each branch, of a predicate that is proved and of one that takes fits.
_PROOF_COST, _SEARCH_COST = 8e-5, 4e-3
# Past so many branches, each of them costs more in proportion.
_SMALL_TREE = 5
# Finding twins or an identified equivalent takes twice as long with each branch, up to a point.
_REDUCTION_COST, _DOUBLINGS = 6e-4, 10


class _Shape(NamedTuple):
    """What is known of all models that differ only in their names."""

    model: Model
    values: dict[Hashable, Approximation | str]
    """A text says why there is no value."""


class DirectMeasures(Measures):
    """For generated cases: by definition, as shortcuts assume the theorems that may be at stake."""

    attempts = 2

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.cost = 0.0
        """The nominal seconds so far."""
        self.premise = Premise()
        self._shapes: dict[Hashable, _Shape] = {}
        self._recent: dict[int, tuple[Model, _Shape]] = {}
        self._answers: dict[Predicate, Outcome] = {}
        self._small_sizes: dict[tuple[float, ...], None] = {}

    def answer(self, predicate: Predicate) -> Outcome:
        if (outcome := self._answers.get(predicate)) is None:
            if len(self._answers) >= _MOST_KEPT:
                self._answers.clear()
            before = METER.operations
            outcome = self._answers[predicate] = super().answer(predicate)
            self.cost += _OPERATION_COST * (METER.operations - before)
            each = _PROOF_COST if outcome.evidence == Evidence.PROVED else _SEARCH_COST
            self.cost += each * sum(x.size * max(x.size / _SMALL_TREE, 1) for x in predicate.models)
        return outcome

    def complexity(self, wanted: Complexity, level: int) -> Approximation:
        shape, sizes = self._shape(wanted.model), wanted.sizes
        if wanted.measure == "nml" or not any(sizes):
            return self._value(shape, wanted.measure, sizes, level)
        # By its definition, C_FIA depends on the total only through (r/2) ln N.
        total = sum(map(Fraction, sizes))
        shares = tuple(float(Fraction(size) / total) for size in sizes)
        found = self._value(shape, "fia", shares, level)
        growth = self._value(shape, "dim", shares, 0).value / 2 * math.log(total)
        scaled = Approximation.of_complexity(found.value + growth)
        return scaled._replace(errors=found.errors)

    def _shape(self, model: Model) -> _Shape:
        if recent := self._recent.get(id(model)):
            return recent[1]
        if len(self._recent) >= _MOST_RECENT:
            self._recent.clear()
        if len(self._shapes) >= _MOST_KEPT:
            self._shapes.clear()
        key = _plain_shape(model) or Design.of(model, [1] * len(model.trees)).shape
        if (shape := self._shapes.get(key)) is None:
            design = Design.of(model, [1] * len(model.trees))
            # `p ? X : X` is X by arithmetic alone, and fits need not wander along p.
            design = design.with_trees((without_idle_forks(t.nodes), 1) for t in design.model.trees)
            shape = self._shapes[key] = _Shape(design.model, {})
        self._recent[id(model)] = model, shape
        self.cost += _SHAPE_COST
        return shape

    def _value(
        self, shape: _Shape, measure: str, sizes: tuple[float, ...], level: int
    ) -> Approximation:
        rough = shape.values.get((measure, sizes, 0))
        if isinstance(rough, Approximation) and not rough.errors:
            return rough
        if (key := (measure, sizes, level)) not in shape.values:
            try:
                if measure == "nml":
                    value, error = self._nml(shape, sizes, level)
                elif measure == "fia":
                    value, error = self._fia(shape.model, sizes, level)
                else:
                    value, error = complexity.dimension(shape.model, sizes), 0
                shape.values[key] = Approximation.of_complexity(value, error, object())
            except UnavailableError as error:
                self.cost += _CASE_BUDGET / 2
                shape.values[key] = error.diagnostics[0].message
        if isinstance(found := shape.values[key], str):
            raise UnavailableError(found)
        return found

    def _fia(self, model: Model, sizes: Sequence[float], level: int) -> tuple[float, float]:
        tolerance, budget = _CASE_FIA_TOLERANCE / _FIA_STEP**level, _CASE_BUDGET * (1 + level)
        found = complexity.fia(model, sizes, tolerance, self._next_seed(), "direct", budget)
        self.cost += _INTEGRAL_COST * _FIA_STEP**level
        if found.notes:
            self.cost += _REDUCTION_COST * 2 ** min(model.size, _DOUBLINGS)
        return found.value, found.error

    def _nml(self, shape: _Shape, sizes: tuple[float, ...], level: int) -> tuple[float, float]:
        widths = tuple(len(tree.labels) for tree in shape.model.trees)
        if not level and _count(sizes, widths) <= _FEW_DATA_SETS:
            return self._small_nml(shape, sizes, widths)
        if not (design := Design.of(shape.model, sizes)).sizes:
            return 0.0, 0.0
        plan = exact.enumerated(design, grouping=0)
        if plan.cost <= _NANOSECONDS * _EXACT_REACH * _EXACT_REACH_STEP**level:
            self.cost += plan.cost / _NANOSECONDS
            return plan.run(None)
        self.cost += _ESTIMATE_COST * len(design.parameters) * (1 + level)
        tolerance, budget = _CASE_NML_TOLERANCE / _NML_STEP**level, _CASE_BUDGET * (1 + level)
        rng = np.random.default_rng(self._next_seed())
        return estimate.estimate(design, tolerance, rng, _NANOSECONDS * budget)

    def _small_nml(
        self, shape: _Shape, sizes: tuple[float, ...], widths: tuple[int, ...]
    ) -> tuple[float, float]:
        """Also at the sizes that earlier cases asked for, which this model will need next."""
        self._small_sizes[sizes] = None
        batch = tuple(
            other
            for other in self._small_sizes
            if len(other) == len(sizes)
            and _count(other, widths) <= _FEW_DATA_SETS
            and ("nml", other, 0) not in shape.values
        )
        counts, log_ways, starts = _stacked(batch, widths)
        likelihood = Likelihood(shape.model)
        best = maxima(likelihood, counts)
        self.cost += _FITTING_COST + likelihood.spent / _NANOSECONDS
        found = np.logaddexp.reduceat(best.kernel + log_ways, starts)
        errors = np.logaddexp.reduceat(best.kernel + log_ways + best.shortfall, starts) - found
        errors[errors < _NEGLIGIBLE] = 0
        for other, value, error in zip(batch, found.tolist(), errors.tolist()):
            shape.values["nml", other, 0] = Approximation.of_complexity(value, error, object())
        return float(found[batch.index(sizes)]), float(errors[batch.index(sizes)])


def _plain_shape(model: Model) -> tuple[int, ...] | None:
    """A quicker `Design.shape`, if the model is one binary tree of free parameters."""
    if len(model.trees) > 1 or model.constraints:
        return None
    parameters, labels, key = dict[str, int](), dict[str, int](), []
    for node in model.trees[0].nodes:
        if isinstance(node, Leaf):
            key.append(labels.setdefault(node.category, len(labels)))
        elif isinstance(node, Fork) and isinstance(node.weight, str):
            key.append(-1 - parameters.setdefault(node.weight, len(parameters)))
        else:
            return None
    return tuple(key)


@functools.lru_cache(maxsize=4096)
def _count(sizes: tuple[int, ...], widths: tuple[int, ...]) -> int:
    return data_sets.count(sizes, widths)


@functools.lru_cache(maxsize=64)
def _stacked(
    batch: tuple[tuple[int, ...], ...], widths: tuple[int, ...]
) -> tuple[Floats, Floats, list[int]]:
    """All data sets of these sizes, ln of their multinomial coefficients, and where each starts."""
    numbers = [_count(sizes, widths) for sizes in batch]
    counts = np.vstack(
        [data_sets.numbered(sizes, widths, np.arange(k)) for sizes, k in zip(batch, numbers)]
    )
    totals = np.repeat(np.array(batch, dtype=float), numbers, axis=0)
    log_ways = log_factorial(totals).sum(axis=1) - log_factorial(counts).sum(axis=1)
    return counts, log_ways, np.cumsum([0, *numbers[:-1]]).tolist()
