"""Parameters as functions of the probabilities and of the parameters found before them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property

import attrs

from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.polynomials import expanded_size
from mptalg.symbolic.formulas.inverse_search import (
    MOST_MONOMIALS,
    Degrees,
    Eliminating,
    InverseSearch,
    Unchecked,
    fixed_by,
    relation_of,
)
from mptalg.symbolic.formulas.shortening import shortest_ratio
from mptalg.symbolic.formulas.windows import places_of
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import Counted, Solved, Step
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, variables_of
from mptalg.symbolic.rank import entangled

OPERATIONS = 10**8
"""For one model: a second or two."""
# For a first look, which every C_FIA and every comparison of models takes.
_QUICK_OPERATIONS = 8 * 10**6
# A shortened formula is checked by multiplying out, which a counted parameter otherwise avoids.
_MOST_EXPANDED = 2 * 10**4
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
        return fixed_by(self.steps)

    @cached_property
    def formulas(self) -> Mapping[str, Ratio]:
        """Of those that are rational in the probabilities and in the ones before them here."""
        found: dict[str, Ratio] = {}
        places = places_of(self.model)
        for step in self.steps:
            if isinstance(step, Counted):
                found |= _counted_ratios(self.model, step, places[step.tree])
                continue
            ratio = _ratio_of(step)
            if ratio and all(isinstance(x, int) or x in found for x in variables_of(*ratio)):
                found[step.name] = ratio
        return found


def _ratio_of(step: Solved) -> Ratio | None:
    sides: dict[int, list[tuple[Fraction, tuple[tuple[str | int, int], ...]]]] = {0: [], 1: []}
    for c, powers in step.relation:
        if (degree := dict(powers).get(step.name, 0)) > 1:
            return None
        sides[degree].append((c if degree else -c, tuple(f for f in powers if f[0] != step.name)))
    return Ratio(tuple(sides[0]), tuple(sides[1]))


def _counted_ratios(model: Model, step: Counted, places: range) -> dict[str, Ratio]:
    successes: dict[str, dict[int, int]] = {x: {} for x in step.names}
    trials: dict[str, dict[int, int]] = {x: {} for x in step.names}
    for j in (j for j in places if model.equations[j]):
        for x, a, b in model.equations[j][0][1]:
            if x in trials:
                successes[x][j], trials[x][j] = a, a + b

    def total(counts: dict[int, int]) -> PlainPoly:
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
def _first_look(model: Model) -> Unchecked:
    return InverseSearch(model, _QUICK_OPERATIONS, counted(model)).run(_QUICK)


def unsolved(model: Model) -> frozenset[str]:
    """The parameters that the first look leaves open, without the cost of the checker.

    For computations that claim no proof. Like the rank, it rests on tests at a random point.
    """
    return frozenset(model.parameters) - fixed_by(_first_look(model).steps)


@functools.lru_cache(maxsize=256)
def quick_inverse(model: Model) -> Inverse:
    """For proofs, where the length of a formula does not matter."""
    return _checked(model, *_first_look(model))


@functools.lru_cache(maxsize=256)
def thorough_inverse(model: Model) -> Inverse:
    """It goes on from `quick_inverse`, with all methods."""
    quick = quick_inverse(model)
    if len(quick.fixed) == len(model.parameters):
        return quick
    return _checked(model, *InverseSearch(model, OPERATIONS, quick.steps).run(_THOROUGH))


@functools.lru_cache(maxsize=32)
def inverse(model: Model) -> Inverse:
    """With formulas for people to read."""
    search = InverseSearch(model, OPERATIONS // 2, counted(model), short=True)
    found = _checked(model, *search.run(_SHORT))
    if not found.complete and quick_inverse(model).formulas.keys() > found.formulas.keys():
        found = quick_inverse(model)
    if len(model.parameters) > MOST_MONOMIALS or expanded_size(model) > _MOST_EXPANDED:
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
