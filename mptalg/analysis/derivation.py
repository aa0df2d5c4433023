"""The way to a C_FIA, up to the integrals that are left. `fia` and `explain` both take it."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import attrs

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design, alike
from mptalg.analysis import reduction
from mptalg.analysis.cover import cover
from mptalg.core import limits
from mptalg.core.constraints import relations_text, solve
from mptalg.core.model import Model
from mptalg.core.tree import Tree, substitute
from mptalg.errors import listing
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.rank import entangled, generic_rank
from mptalg.symbolic.volumes.closed_forms import ClosedForm, closed_form
from mptalg.symbolic.volumes.decomposition import Step, decompose, undivided
from mptalg.symbolic.volumes.folding import symmetric_names
from mptalg.symbolic.volumes.quantities import Powers, UnknownSize

# Operations for one part: about the time of a small integral, and about a fifth of a second.
_QUICK_OPERATIONS, _THOROUGH_OPERATIONS = 2 * 10**5, 8 * 10**6
# For all parts together, so many times that of one.
_PARTS = 4
# The determinant of so few parameters takes less time than setting up their integral.
_FEW_PARAMETERS = 2
# Binomials with as many parameters are mostly threshold models, which only order them.
_FEW_BINOMIALS = 4
# With more parameters, faces are found much sooner than an identified equivalent is confirmed.
_FACES_FIRST = 12
# So few faces are measured sooner than the search for an equivalent with ties ends.
_FEW_FACES = 16


class Effort(enum.Enum):
    """How hard to look for closed forms."""

    NONE = enum.auto()
    """No shortcut at all. Only a design without full rank is reduced."""
    QUICK = enum.auto()
    """Only where that is likely to take less time than the integral."""
    THOROUGH = enum.auto()


class Remainder(NamedTuple):
    """A part that has to be integrated, and stands for so many alike ones."""

    design: Design
    rank: int
    copies: int
    converged: bool = True
    """For one without full rank, whether the search for an identified equivalent did."""


@attrs.define
class Derivation:
    """The volume is the product of the steps' factors and the volumes of the remainders."""

    rank: int
    steps: list[Step] = attrs.Factory(list)
    remainders: list[Remainder] = attrs.Factory(list)
    notes: list[str] = attrs.Factory(list)
    """How parts that are not identified were measured."""
    reductions: list[tuple[Model, Model]] = attrs.Factory(list)
    """Parts without full rank, each with the model that was taken as its equivalent."""
    complete: bool = True
    """Whether no search for a closed form ran out of its budget."""

    @property
    def factors(self) -> Powers:
        return [power for step in self.steps for power in step.factor or ()]


class Reducing(NamedTuple):
    """The limits of the searches for identified equivalents."""

    budget: float = reduction.BUDGET
    most_parameters: int = limits.PARAMETERS.most


def derive(design: Design, effort: Effort, reducing: Reducing | None = None) -> Derivation:
    search = _Search(effort, reducing or Reducing())
    search.derivation.rank = search.add(design, copies=1, named=True)
    return search.derivation


class _Search:
    def __init__(self, effort: Effort, reducing: Reducing) -> None:
        self.derivation, self._effort, self._reducing = Derivation(rank=0), effort, reducing
        self._searched: dict[Hashable, tuple[Design, reduction.ReductionSearch]] = {}
        self._budget = Budget(_PARTS * _THOROUGH_OPERATIONS)
        self._quick = Budget(_PARTS * _QUICK_OPERATIONS)

    def add(self, design: Design, copies: int, named: bool) -> int:
        """The steps and remainders of so many copies of a design. Returns the rank of one."""
        volume = undivided(design) if self._effort is Effort.NONE else decompose(design, named)
        for step in volume.steps:
            self._record(step, copies)
        # Unknown sizes count as equal, but their formulas differ.
        unknown = any(isinstance(size, UnknownSize) for size in design.sizes)
        for group in [[part] for part in volume.parts] if unknown else alike(volume.parts):
            part = group[0]
            rank = len(part.parameters)
            if volume.rank < len(design.parameters):
                rank = generic_rank(part.equations, part.parameters).rank
            self._measure(group, rank, copies * len(group))
        return volume.rank

    def _record(self, step: Step, copies: int) -> None:
        if copies > 1:
            factor = step.factor and [(base, k * copies) for base, k in step.factor]
            step = Step(step.rule, f"{step.reason}, in each of {copies} alike parts", factor)
        self.derivation.steps.append(step)

    def _measure(self, group: Sequence[Design], rank: int, copies: int) -> None:
        design, derivation = group[0], self.derivation
        if found := self._closed_form(design, rank):
            reason = f"{listing(design.parameters)}: {found.reason}"
            self._record(Step(found.rule, reason, found.volume), copies)
            if found.note and found.note not in derivation.notes:
                derivation.notes.append(found.note)
        elif rank < len(design.parameters):
            self._reduce(group, rank, copies)
        elif design.parameters:
            derivation.remainders.append(Remainder(design, rank, copies))

    def _closed_form(self, design: Design, rank: int) -> ClosedForm | None:
        if self._effort is Effort.NONE:
            return None
        try:
            budget = self._budget.part(_THOROUGH_OPERATIONS)
            if self._effort is Effort.QUICK:
                quick = self._quick.part(_QUICK_OPERATIONS)
                # The search for twins would take longer than a thorough one here.
                if _may_fold(design) and symmetric_names(design, quick):
                    return closed_form(design, rank, budget)
                return closed_form(design, rank, quick) if _promising(design) else None
            return closed_form(design, rank, budget)
        except OutOfBudget:
            self.derivation.complete = False
            return None

    def _reduce(self, group: Sequence[Design], rank: int, copies: int) -> None:
        design, derivation = group[0], self.derivation
        searched, (found, converged) = self._equivalent(design)
        if found is None:
            derivation.remainders.append(Remainder(design, rank, copies, converged))
            return
        namings = [dict(zip(searched.parameters, part.parameters)).__getitem__ for part in group]
        relations = [relation.renamed(name) for name in namings for relation in found.relations]
        text = f"not identified; measured as the equivalent model where {relations_text(relations)}"
        derivation.notes.append(text)
        derivation.steps.append(Step("Equivalence, as in Proposition 1", text))
        reduced = Design.of(found.model, design.sizes)
        trees = [(Tree(t.name, substitute(t.nodes, namings[0])), n) for t, n in reduced.trees]
        constraints = solve(reduced.model.constraints.renamed(namings[0]))
        self.add(Design.of_trees(trees, constraints), copies, named=False)

    def _equivalent(self, design: Design) -> tuple[Design, reduction.ReductionSearch]:
        """The search for the first design that differs from it only in its names and sizes."""
        shape = Design(design.model, (1,) * len(design.sizes)).shape
        if shape not in self._searched:
            budget, most = self._reducing
            search = reduction.ReductionSearch(None, converged=False)
            if len(design.parameters) <= most:
                search = self._by_faces(design.model) or reduction.reduce(
                    design.model, budget=budget
                )
            if search.found:
                self.derivation.reductions.append((design.model, search.found.model))
            else:
                # So all parts that fail take twice the budget of one at most.
                self._reducing = Reducing(budget / 2, most)
            self._searched[shape] = design, search
        return self._searched[shape]

    def _by_faces(self, model: Model) -> reduction.ReductionSearch | None:
        """An answer for a large model, unless it has so many faces that ties are worth a try."""
        if self._effort is Effort.THOROUGH or len(model.parameters) <= _FACES_FIRST:
            return None
        found = cover(model)
        if found.missed or found.size > _FEW_FACES:
            return None
        if found.size > 1:
            return reduction.ReductionSearch(None, converged=False)
        relations = tuple(relation for (face,) in found.faces for relation in face.relations)
        reduced = Design.of(where(model, relations), [1] * len(model.trees)).model
        return reduction.ReductionSearch(reduction.Reduction(reduced, relations), converged=True)


def _promising(design: Design) -> bool:
    """Whether a closed form is likely, or the search for one is over at once."""
    count, trees = len(design.parameters), len(design.sizes)
    binomials = len(design.equations) == 2 * trees
    return (
        count <= _FEW_PARAMETERS
        or (binomials and (trees == 1 or count == trees <= _FEW_BINOMIALS))
        or not entangled(design.equations)
    )


def _may_fold(design: Design) -> bool:
    """Whether some θ is in the same categories as 1−θ, as it must be to be symmetric."""
    names = set(design.parameters)
    for equation in design.equations:
        factors = {factor for _, factors in equation for factor in factors}
        names -= {x for x, yes, _ in factors if yes} ^ {x for x, _, no in factors if no}
        if not names:
            return False
    return True
