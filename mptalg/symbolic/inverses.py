"""Parameters as functions of the probabilities and of the parameters found before them."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

import attrs

from mptalg.core import polynomial
from mptalg.core.model import Model
from mptalg.core.residues import SHORT, GenericPoint
from mptalg.symbolic import checker
from mptalg.symbolic.budget import Budget, OutOfBudget
from mptalg.symbolic.certificates import Counted, Solved, Step
from mptalg.symbolic.elimination import Elimination
from mptalg.symbolic.formulas import Formula, Ratio, Variable, constant, variable, variables_of
from mptalg.symbolic.interpolation import Samples, monomials
from mptalg.symbolic.polynomials import CALL, Ring
from mptalg.symbolic.rank import entangled, generic_rank, gradients
from mptalg.symbolic.roots import single_root
from mptalg.symbolic.shortening import shortest_ratio
from mptalg.symbolic.spans import circuits
from mptalg.symbolic.windows import CONDITION, WIDTHS, Windows

OPERATIONS = 10**8
"""For one model: a second or two. Each tree adds `_PER_TREE`, so that many conditions fit."""
# For a first look, which every C_FIA and every comparison of models takes.
_QUICK_OPERATIONS = 8 * 10**6
_PER_TREE = 10**5
# The rank of a window, in operations: the call, and each branch.
_RANK, _RANK_PER_BRANCH = 5000, 300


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


# The methods in the order of trial. Interpolation gives short formulas, elimination is quicker.
_QUICK = (
    Eliminating(10**5),
    Degrees(1, 0),
    Eliminating(5 * 10**5, "fewest"),
    Eliminating(10**6),
    Eliminating(3 * 10**6, "linear"),
)
_THOROUGH = (
    *_QUICK,
    Degrees(1, 1),
    Eliminating(2 * 10**7, "linear"),
    Eliminating(5 * 10**6, "each last"),
    Degrees(2, 0),
    Degrees(1, 2),
    Eliminating(10**7, "fewest"),
    Eliminating(2 * 10**7),
    Degrees(2, 1),
    Degrees(3, 0),
)
_SHORT: tuple[Degrees | Eliminating, ...] = (
    *(Degrees(*pair) for pair in [(1, 0), (1, 1), (2, 0), (1, 2)]),
    Eliminating(10**6),
    Eliminating(10**6, "fewest"),
    Eliminating(2 * 10**7, "linear"),
    *(Degrees(*pair) for pair in [(2, 1), (3, 0)]),
    Eliminating(10**7),
)
# Of the smallest sets of categories that fix an unknown, and the longest categories to do without.
_MOST_SUBSYSTEMS, _LEFT_OUT = 3, (1, 0)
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
        return _fixed_by(self.steps)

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


def _fixed_by(steps: Sequence[Step]) -> frozenset[str]:
    return frozenset(x for s in steps for x in (s.names if isinstance(s, Counted) else [s.name]))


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
    return _Search(model, _QUICK_OPERATIONS, counted(model)).run(_QUICK)


@functools.lru_cache(maxsize=256)
def thorough_inverse(model: Model) -> Inverse:
    """It goes on from `quick_inverse`, with all methods."""
    quick = quick_inverse(model)
    if len(quick.fixed) == len(model.parameters):
        return quick
    return _Search(model, OPERATIONS, quick.steps).run(_THOROUGH)


@functools.lru_cache(maxsize=32)
def inverse(model: Model) -> Inverse:
    """With formulas for people to read."""
    found = _Search(model, OPERATIONS // 2, counted(model), short=True).run(_SHORT)
    if not found.complete and quick_inverse(model).formulas.keys() > found.formulas.keys():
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
    windows = Windows(model, budget := Budget(OPERATIONS // 10))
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
    def __init__(
        self, model: Model, operations: int, steps: Sequence[Step], short: bool = False
    ) -> None:
        self.model, self.budget = model, Budget(operations + _PER_TREE * len(model.trees))
        self.steps, self.short = list(steps), short
        self.unknown = set(model.parameters) - _fixed_by(steps)
        self.windows = Windows(model, self.budget)
        # These are by window, and the unknowns in it.
        self._wanted: dict[object, list[str]] = {}
        self._tried: set[object] = set()
        self._exhausted: set[object] = set()

    def run(self, methods: Sequence[Degrees | Eliminating]) -> Inverse:
        """After each success, the simple methods come again."""
        complete, trees = False, len(self.model.trees)
        # Few trees give short formulas, but a whole condition at once saves failures.
        widths = dict.fromkeys(min(w, trees) for w in (WIDTHS if self.short else (CONDITION, *WIDTHS)))
        with contextlib.suppress(OutOfBudget):
            while self.unknown and (
                (not self.short and self._evident())
                or any(self._sweep(method, width) for method in methods for width in widths)
            ):
                pass
            widest = map(self._key, self.windows.of_width(WIDTHS[-1], self.unknown))
            complete = all(key in self._exhausted or not self._wanted[key] for key in widest)
        return _checked(self.model, self.steps, complete)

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
        functions = [Ratio(variable(x), constant(1)) for x in wanted]
        categories = self.windows.categories(window)
        found = _interpolated(self.model, categories, known, degrees, functions, self.budget)
        steps = [Solved(wanted[k], relation_of(wanted[k], ratio)) for k, ratio in found]
        # A coefficient of many digits is lifted wrongly; elimination then finds it.
        steps = [step for step in steps if _plausible(self.model, categories, step.relation)]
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


def _plausible(model: Model, categories: Sequence[int], relation: Formula) -> bool:
    """Whether it is 0 modulo another prime too."""
    samples = Samples(model, categories, 0, Budget(math.inf), seed=1)
    return not samples.formula(relation).any()
