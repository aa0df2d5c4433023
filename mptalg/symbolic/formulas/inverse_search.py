"""The search for equations that fix parameters, in rounds that build on each other."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from mptalg.core import polynomial
from mptalg.core.model import Model
from mptalg.core.residues import SHORT, GenericPoint
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.elimination import Elimination
from mptalg.symbolic.arithmetic.interpolation import Samples, monomials
from mptalg.symbolic.arithmetic.polynomials import CALL, Ring
from mptalg.symbolic.arithmetic.spans import circuits
from mptalg.symbolic.formulas.roots import single_root
from mptalg.symbolic.formulas.windows import CONDITION, WIDTHS, Windows
from mptalg.symbolic.proofs.certificates import Counted, Solved, Step
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, Variable
from mptalg.symbolic.rank import generic_rank, gradients

# Operations that each tree adds to the budget, so that many conditions fit.
_PER_TREE = 10**5
# The rank of a window, in operations: the call, and each branch.
_RANK, _RANK_PER_BRANCH = 5000, 300
# Of the smallest sets of categories that fix an unknown, and the longest categories to do without.
_MOST_SUBSYSTEMS, _LEFT_OUT = 3, (1, 0)
# With more monomials than this, one interpolation would take a twentieth of a second.
MOST_MONOMIALS = 240


class Degrees(NamedTuple):
    """Interpolation with so high a degree in the probabilities, and in the earlier parameters."""

    probabilities: int
    parameters: int


class Eliminating(NamedTuple):
    """Elimination with so many operations for each system of equations."""

    operations: int
    system: Literal["whole", "fewest", "linear", "each last"] = "whole"
    """All categories; the fewest that fix some unknown; the consequences that are linear in the
    unknowns; or all categories, with each unknown last in turn."""


class Unchecked(NamedTuple):
    steps: tuple[Step, ...]
    complete: bool
    """Whether the search ended before its budget did."""


def fixed_by(steps: Sequence[Step]) -> frozenset[str]:
    return frozenset(x for s in steps for x in (s.names if isinstance(s, Counted) else [s.name]))


def relation_of(name: str, ratio: Ratio) -> PlainPoly:
    """θ B − A."""
    top, bottom = ratio
    return (*((c, (*m, (name, 1))) for c, m in bottom), *((-c, m) for c, m in top))


def _interpolated(
    model: Model,
    categories: Sequence[int],
    known: Sequence[str],
    degrees: Degrees,
    wanted: Sequence[str],
    budget: Budget,
) -> Iterator[Solved]:
    """Guesses of the wanted parameters, in these probabilities and the known parameters."""
    size = math.prod(math.comb(len(xs) + d, d) for xs, d in zip((categories, known), degrees))
    if size > MOST_MONOMIALS or (degrees.parameters and not known):
        return
    own, others = monomials(categories, degrees.probabilities), monomials(known, degrees.parameters)
    products = sorted((a + b for b in others for a in own), key=lambda m: sum(k for _, k in m))
    samples = Samples(model, categories, 2 * size, budget)
    basis = samples.independent(products)
    for name in wanted:
        if ratio := samples.ratio(name, basis):
            yield Solved(name, relation_of(name, ratio))


class InverseSearch:
    def __init__(
        self, model: Model, operations: int, steps: Sequence[Step], short: bool = False
    ) -> None:
        self.model, self.budget = model, Budget(operations + _PER_TREE * len(model.trees))
        self.steps, self.short = list(steps), short
        self.unknown = set(model.parameters) - fixed_by(steps)
        self.windows = Windows(model, self.budget)
        # These are by window, and the unknowns in it.
        self._wanted: dict[object, list[str]] = {}
        self._tried: set[object] = set()
        self._exhausted: set[object] = set()

    def run(self, methods: Sequence[Degrees | Eliminating]) -> Unchecked:
        """After each success, the simple methods come again."""
        complete, trees = False, len(self.model.trees)
        # Few trees give short formulas, but a whole condition at once saves failures.
        widths = dict.fromkeys(
            min(w, trees) for w in (WIDTHS if self.short else (CONDITION, *WIDTHS))
        )
        with contextlib.suppress(OutOfBudget):
            while self.unknown and (
                (not self.short and self._evident())
                or any(self._sweep(method, width) for method in methods for width in widths)
            ):
                pass
            widest = map(self._key, self.windows.of_width(WIDTHS[-1], self.unknown))
            complete = all(key in self._exhausted or not self._wanted[key] for key in widest)
        return Unchecked(tuple(self.steps), complete)

    def _evident(self) -> bool:
        """Probabilities with a single unknown, in which they are linear."""
        before = len(self.steps)
        self.budget.spend(CALL * len(self.model.equations))
        for j, equation in enumerate(self.model.equations):
            powers = {(x, a + b) for _, f in equation for x, a, b in f if x in self.unknown}
            if len(powers) == 1 and (only := powers.pop())[1] == 1:
                with contextlib.suppress(OutOfBudget):
                    ring = Ring([*polynomial.names(equation), j], self.budget.part(_PER_TREE))
                    if ring.derivative(relation := ring.expand(equation) - ring[j], only[0]):
                        self._keep(Solved(only[0], ring.plain(relation)))
        return len(self.steps) > before

    def _key(self, window: Sequence[int]) -> tuple[Sequence[int], tuple[str, ...]]:
        key = window, tuple(x for x in self.windows.parameters(window) if x in self.unknown)
        if key not in self._wanted:
            equations = [self.model.equations[j] for k in window for j in self.windows.places[k]]
            self.budget.spend(_RANK + _RANK_PER_BRANCH * sum(map(len, equations)))
            trading = {x for group in generic_rank(equations, key[1]).trade_offs for x in group}
            self._wanted[key] = [x for x in key[1] if x not in trading]
        return key

    def _sweep(self, method: Degrees | Eliminating, width: int) -> bool:
        before = len(self.steps)
        for window in self.windows.of_width(width, self.unknown):
            self.budget.spend(CALL * len(window))
            key = self._key(window)
            wanted = self._wanted[key]
            if not wanted or (key, method) in self._tried:
                continue
            self._tried.add((key, method))
            # An elimination that has run to its end leaves no rational formula to be found.
            if isinstance(method, Eliminating) and method.system == "each last":
                self._each_last(window, wanted, method.operations)
            elif key in self._exhausted:
                continue
            elif isinstance(method, Degrees):
                self._interpolate(window, wanted, method)
            elif method.system == "fewest":
                self._fewest(window, wanted, method.operations)
            elif method.system == "linear":
                self._linear(window, wanted, method.operations)
            elif self._eliminate(self.windows.categories(window), wanted, method.operations):
                self._exhausted.add(self._key(window))
        return len(self.steps) > before

    def _interpolate(self, window: Sequence[int], wanted: Sequence[str], degrees: Degrees) -> None:
        known = [x for x in self.windows.parameters(window) if x not in self.unknown]
        categories = self.windows.categories(window)
        found = _interpolated(self.model, categories, known, degrees, wanted, self.budget)
        # A coefficient of many digits is lifted wrongly; elimination then finds it.
        steps = [step for step in found if _plausible(self.model, categories, step.relation)]
        if self.short and degrees.parameters:
            # The others may be shorter in terms of this one.
            steps = sorted(steps, key=lambda step: len(step.relation))[:1]
        for step in steps:
            self._keep(step)

    def _fewest(self, window: Sequence[int], wanted: Sequence[str], operations: int) -> None:
        """The categories with the fewest unknowns are taken until they fix one."""
        places = [j for k in window for j in self.windows.places[k]]
        equations = [self.model.equations[j] for j in places]
        point = GenericPoint(equations, bits=SHORT)
        rows = dict(zip(places, gradients(equations, self.unknown, point)))
        places.sort(key=lambda j: (len(rows[j]), len(self.model.equations[j])))
        vectors: list[tuple[Variable, dict[str, int]]] = [(j, rows[j]) for j in places]
        vectors += [(x, {x: 1}) for x in wanted]
        found = circuits(vectors, point.prime, self.budget)
        needed = (c for c in found if not self.unknown.isdisjoint(c))
        before = len(self.steps)
        for fewest in sorted(needed, key=len)[:_MOST_SUBSYSTEMS]:
            # A free order keeps the degrees low, but the others may not be fixed by so few.
            for last in [x for x in fewest if isinstance(x, str)], wanted:
                self._eliminate([j for j in fewest if isinstance(j, int)], last, operations)
                if len(self.steps) > before:
                    return

    def _linear(self, window: Sequence[int], wanted: Sequence[str], operations: int) -> None:
        """Categories with many branches make all relations long, so the others are tried first."""
        before, categories = len(self.steps), self.windows.categories(window)
        branches = {j: len(self.model.equations[j]) for j in categories}
        categories.sort(key=branches.__getitem__)
        for left_out in _LEFT_OUT:
            if len(some := categories[: len(categories) - left_out]) >= len(wanted):
                self._eliminate(some, wanted, operations, Elimination.linearise)
            if len(self.steps) > before:
                return

    def _each_last(self, window: Sequence[int], wanted: Sequence[str], operations: int) -> None:
        """The second root of a quadratic may plainly leave the range of one parameter only."""
        before, categories = len(self.steps), self.windows.categories(window)
        for name in wanted:
            ended = self._eliminate(categories, [name], operations, Elimination.combine)
            if len(self.steps) > before or not ended:
                return

    def _eliminate(
        self,
        categories: Sequence[int],
        wanted: Sequence[str],
        operations: int,
        prepare: Callable[[Elimination, set[str]], None] | None = None,
    ) -> bool:
        """Whether it ran to its end."""
        try:
            system = Elimination(self.model, categories, self.budget.part(operations))
            unknown = self.unknown.intersection(system.ring.variables)
            if prepare:
                prepare(system, unknown)
            for name, relation in system.run(unknown, wanted):
                self._keep(Solved(str(name), system.ring.plain(relation.poly)))
        except OutOfBudget:
            return False
        with contextlib.suppress(OutOfBudget):
            for name, relation in reversed(system.pivots):
                if self.unknown.intersection(relation.degrees) != {name}:
                    continue
                step = Solved(str(name), system.ring.plain(relation.poly))
                if relation.degrees[name] == 1:
                    self._keep(step)
                elif alone := single_root(self.model, step, self.budget.part(operations)):
                    self._keep(alone)
        return True

    def _keep(self, step: Solved) -> None:
        self.steps.append(step)
        self.unknown.discard(step.name)


def _plausible(model: Model, categories: Sequence[int], relation: PlainPoly) -> bool:
    """Whether it is 0 modulo another prime too."""
    samples = Samples(model, categories, 0, Budget(math.inf), seed=1)
    return not samples.formula(relation).any()
