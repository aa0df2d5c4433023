"""Parameters as functions of the probabilities and of the parameters found before them."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import attrs

from mptalg.core.constraints import UNIT
from mptalg.core.model import Model
from mptalg.symbolic import checker
from mptalg.symbolic.budget import Budget, OutOfBudget
from mptalg.symbolic.certificates import SPARE, Counted, Solved, Step
from mptalg.symbolic.elimination import Elimination
from mptalg.symbolic.formulas import Formula, Ratio, constant, variable, variables_of
from mptalg.symbolic.interpolation import Samples, monomials
from mptalg.symbolic.polynomials import CALL, Ring
from mptalg.symbolic.rank import entangled, generic_rank
from mptalg.symbolic.shortening import shortest_ratio
from mptalg.symbolic.signs import Signs
from mptalg.symbolic.windows import WIDTHS, Windows

OPERATIONS = 4 * 10**7
"""For one model: about a second. Each tree adds `_PER_TREE`, so that many conditions fit."""
_PER_TREE = 10**5
# The rank of a window, in operations: the call, and each branch.
_RANK, _RANK_PER_BRANCH = 5000, 300


class Degrees(NamedTuple):
    """Interpolation with so high a degree in the probabilities, and in the earlier parameters."""

    probabilities: int
    parameters: int


class Eliminating(NamedTuple):
    operations: int


# The methods in the order of trial. Interpolation gives short formulas, elimination is quicker.
_QUICK = (
    Eliminating(10**5),
    Degrees(1, 0),
    Degrees(1, 1),
    Eliminating(10**6),
    Degrees(2, 0),
    Degrees(1, 2),
    Eliminating(10**7),
    Degrees(2, 1),
    Degrees(3, 0),
)
_SHORT = (
    *(Degrees(*pair) for pair in [(1, 0), (1, 1), (2, 0), (1, 2)]),
    Eliminating(10**6),
    *(Degrees(*pair) for pair in [(2, 1), (3, 0)]),
    Eliminating(10**7),
)
# With more monomials than this, one interpolation would take a twentieth of a second.
_MOST_MONOMIALS = 240


@attrs.frozen(slots=False)
class Inverse:
    """Its steps have passed the checker."""

    model: Model = attrs.field(repr=False)
    steps: tuple[Step, ...]
    complete: bool
    """Whether the search ended before its budget did."""

    @cached_property
    def fixed(self) -> frozenset[str]:
        """The parameters that are proved to be globally identified, at almost every point."""
        return frozenset(
            x for s in self.steps for x in (s.names if isinstance(s, Counted) else [s.name])
        )

    @cached_property
    def formulas(self) -> Mapping[str, Ratio]:
        """Of those that are rational in the probabilities and in the ones before them here."""
        found: dict[str, Ratio] = {}
        for step in self.steps:
            if isinstance(step, Counted):
                found |= _counted_ratios(self.model, step)
                continue
            ratio = _ratio_of(step)
            if ratio and all(isinstance(x, int) or x in found for x in variables_of(*ratio)):
                found[step.name] = ratio
        return found


def relation_of(name: str, ratio: Ratio) -> Formula:
    """θ B − A."""
    top, bottom = ratio
    return (*((c, (*m, (name, 1))) for c, m in bottom), *((-c, m) for c, m in top))


def _ratio_of(step: Solved) -> Ratio | None:
    sides: dict[int, list[tuple[Fraction, tuple[tuple[str | int, int], ...]]]] = {0: [], 1: []}
    for c, powers in step.relation:
        if (degree := dict(powers).get(step.name, 0)) > 1:
            return None
        sides[degree].append((c if degree else -c, tuple(f for f in powers if f[0] != step.name)))
    return Ratio(tuple(sides[0]), tuple(sides[1]))


def _counted_ratios(model: Model, step: Counted) -> dict[str, Ratio]:
    successes: dict[str, dict[int, int]] = {x: {} for x in step.names}
    trials: dict[str, dict[int, int]] = {x: {} for x in step.names}
    tree = model.trees[step.tree].name
    for j, equation in enumerate(model.equations):
        for x, a, b in equation[0][1] if equation and model.cells[j][0] == tree else ():
            if x in trials:
                successes[x][j], trials[x][j] = a, a + b

    def total(counts: dict[int, int]) -> Formula:
        return tuple((Fraction(k), ((j, 1),)) for j, k in counts.items() if k)

    return {x: Ratio(total(successes[x]), total(trials[x])) for x in step.names}


def counted(model: Model) -> tuple[Counted, ...]:
    """The parameters that are separable in some tree."""
    steps, seen = [], set[str]()
    for k, tree in enumerate(model.resolved):
        if seen.issuperset(tree.parameters):
            continue
        equations = tree.equations.values()
        present = {x for terms in equations if terms for x, _, _ in terms[0][1]}
        if new := present - entangled(equations) - seen:
            steps.append(Counted(k, tuple(x for x in tree.parameters if x in new)))
            seen |= new
    return tuple(steps)


@functools.lru_cache(maxsize=256)
def quick_inverse(model: Model) -> Inverse:
    """For proofs, where the length of a formula does not matter."""
    search = _Search(model)
    complete = search.run(_QUICK)
    return _checked(model, search.steps, complete)


@functools.lru_cache(maxsize=32)
def inverse(model: Model) -> Inverse:
    """With formulas for people to read."""
    search = _Search(model)
    complete = search.run(_SHORT)
    found = _checked(model, search.steps, complete)
    if not complete and quick_inverse(model).fixed > found.fixed:
        found = quick_inverse(model)
    if len(model.parameters) > _MOST_MONOMIALS:
        return found
    short = [
        Solved(x, relation_of(x, shortest_ratio(model, ratio)))
        for x, ratio in found.formulas.items()
    ]
    rest = [s for s in found.steps if isinstance(s, Solved) and s.name not in found.formulas]
    shortened = _checked(model, [*short, *rest], found.complete)
    return shortened if shortened.fixed == found.fixed else found


def _checked(model: Model, steps: Sequence[Step], complete: bool) -> Inverse:
    """A step can be too large for the checker. Those before it still stand."""
    if checker.identifies(model, steps, ()):
        return Inverse(model, tuple(steps), complete)
    low, high = 0, len(steps)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (
            (middle, high) if checker.identifies(model, steps[:middle], ()) else (low, middle)
        )
    return Inverse(model, tuple(steps[:low]), complete=False)


def express(model: Model, function: Ratio, known: Sequence[str] = ()) -> Ratio | None:
    """A function of the parameters in the probabilities and the known ones, if one is found."""
    windows = Windows(model, budget := Budget(OPERATIONS // 4))
    names = {str(x) for x in variables_of(*function)}
    unknown = set(model.parameters) - set(known)
    with contextlib.suppress(OutOfBudget):
        every = (w for width in WIDTHS for w in windows.of_width(width, unknown))
        fitting = dict.fromkeys(w for w in every if names & unknown <= set(windows.parameters(w)))
        for degrees in (method for method in _SHORT if isinstance(method, Degrees)):
            for window in fitting:
                given = [x for x in known if x in {*windows.parameters(window), *names}]
                categories = windows.categories(window)
                for _, ratio in _interpolated(
                    model, categories, given, degrees, [function], budget
                ):
                    if checker.equals(model, function, short := shortest_ratio(model, ratio)):
                        return short
    return None


def _interpolated(
    model: Model,
    categories: Sequence[int],
    known: Sequence[str],
    degrees: Degrees,
    functions: Sequence[Ratio],
    budget: Budget,
) -> Iterator[tuple[int, Ratio]]:
    """The guesses, each with the place of its function."""
    size = math.prod(math.comb(len(xs) + d, d) for xs, d in zip((categories, known), degrees))
    if size > _MOST_MONOMIALS or (degrees.parameters and not known):
        return
    own, others = monomials(categories, degrees.probabilities), monomials(known, degrees.parameters)
    products = sorted((a + b for b in others for a in own), key=lambda m: sum(k for _, k in m))
    samples = Samples(model, categories, 2 * size, budget)
    basis = samples.independent(products)
    for k, function in enumerate(functions):
        if ratio := samples.ratio(function, basis):
            yield k, ratio


class _Search:
    def __init__(self, model: Model) -> None:
        self.model, self.budget = model, Budget(OPERATIONS + _PER_TREE * len(model.trees))
        self.steps: list[Step] = [*(first := counted(model))]
        self.unknown = set(model.parameters).difference(*(step.names for step in first))
        self.windows = Windows(model, self.budget)
        # These are by window, and the unknowns in it.
        self._wanted: dict[object, list[str]] = {}
        self._tried: set[object] = set()
        self._exhausted: set[object] = set()

    def run(self, methods: Sequence[Degrees | Eliminating]) -> bool:
        """Whether it ended within the budget. After each success, simple methods come again."""
        try:
            while self.unknown and any(
                self._sweep(method, width)
                for method in methods
                for width, narrower in zip(WIDTHS, (0, *WIDTHS))
                if narrower < len(self.model.trees)
            ):
                pass
            widest = self.windows.of_width(WIDTHS[-1], self.unknown)
            return all(k in self._exhausted or not self._wanted[k] for k in map(self._key, widest))
        except OutOfBudget:
            return False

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
            if not self._wanted[key] or key in self._exhausted or (key, method) in self._tried:
                continue
            self._tried.add((key, method))
            if isinstance(method, Degrees):
                self._interpolate(window, self._wanted[key], method)
                continue
            with contextlib.suppress(OutOfBudget):
                self._eliminate(window, self._wanted[key], self.budget.part(method.operations))
                # Elimination that runs to its end leaves nothing for the other methods.
                self._exhausted.add(self._key(window))
        return len(self.steps) > before

    def _interpolate(self, window: Sequence[int], wanted: Sequence[str], degrees: Degrees) -> None:
        known = [x for x in self.windows.parameters(window) if x not in self.unknown]
        functions = [Ratio(variable(x), constant(1)) for x in wanted]
        categories = self.windows.categories(window)
        found = _interpolated(self.model, categories, known, degrees, functions, self.budget)
        for k, ratio in found:
            # A coefficient of many digits is lifted wrongly; elimination then finds it.
            if _plausible(self.model, categories, relation := relation_of(wanted[k], ratio)):
                self._keep(Solved(wanted[k], relation))

    def _eliminate(self, window: Sequence[int], wanted: Sequence[str], budget: Budget) -> None:
        system = Elimination(self.model, self.windows.categories(window), budget)
        unknown = self.unknown.intersection(system.ring.variables)
        for name, relation in system.run(unknown, wanted):
            self._keep(Solved(str(name), system.ring.plain(relation.poly)))
        for name, relation in reversed(system.pivots):
            if self.unknown.intersection(relation.degrees) == {name}:
                step: Solved | None = Solved(str(name), system.ring.plain(relation.poly))
                if step and relation.degrees[name] > 1:
                    step = _monotone(self.model, step, budget)
                if step:
                    self._keep(step)

    def _keep(self, step: Solved) -> None:
        self.steps.append(step)
        self.unknown.discard(step.name)


def _plausible(model: Model, categories: Sequence[int], relation: Formula) -> bool:
    """Whether it is 0 modulo another prime too."""
    samples = Samples(model, categories, 0, Budget(math.inf), seed=1)
    return not samples.formula(relation).any()


def _monotone(model: Model, step: Solved, budget: Budget) -> Solved | None:
    """The step with a proof that the region has room for only one of its roots."""
    ring = Ring([SPARE, *model.parameters], budget)
    low, high = model.constraints.ranges.get(step.name, UNIT)
    along = ring.constant(low) + ring.constant(high - low) * ring[SPARE]
    free = ring.on_model(model, step.relation, {step.name: ring[SPARE]})
    slope = ring.derivative(free, SPARE)
    place = ring[step.name] if ring.degrees(free).get(SPARE) == 2 else along
    slope = ring.substitute(slope, SPARE, place, ring.one)
    if not (found := Signs(ring, model.constraints).signed(slope)):
        return None
    sign, proof = found
    return Solved(step.name, tuple((sign * c, m) for c, m in step.relation), proof)
