"""Which parameters a model identifies, which trade off, and which constraints would cure it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property

import attrs
import numpy as np

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.analysis.equivalence import nested
from mptalg.analysis.reduction import reduce
from mptalg.core.constraints import Relation, relations_text
from mptalg.core.evidence import Verdict
from mptalg.core.model import Model
from mptalg.errors import MptError, listing, plural
from mptalg.numeric.fia.integrand import Integrand
from mptalg.numeric.fia.overlap import Twins, overlap
from mptalg.symbolic.inversion import unproven
from mptalg.symbolic.rank import generic_rank


@attrs.frozen(slots=False)
class Identification:
    model: Model = attrs.field(repr=False)
    parameters: tuple[str, ...]
    rank: int
    trade_offs: tuple[tuple[str, ...], ...]
    """Groups of parameters that can move together without changing any probability."""
    twins: Twins | None
    """For a many-to-one model of full rank, two points with the same distribution."""
    method: str
    """"exact", or "numerical" if only a search speaks for or against twins."""

    @property
    def identified(self) -> bool:
        """Whether almost every distribution comes from one parameter point only."""
        return self.rank == len(self.parameters) and self.twins is None

    @cached_property
    def cure(self) -> tuple[str, bool] | None:
        """Constraints that remove the fault, and whether they keep every distribution."""
        if self.twins:
            return _cure_twins(self.model, self.twins)
        model = _design(self.model).model
        unreachable = [x for x in self.parameters if x not in model.parameters]
        for lossless in (True, False) if self.trade_offs else ():
            if found := reduce(model, lossless):
                fixed = (Relation(name, "=", Fraction(1, 2)) for name in unreachable)
                return relations_text([*found.relations, *fixed]), lossless
        return None

    def summary(self) -> str:
        if self.identified:
            return (
                f"identified ({'proved' if self.method == 'exact' else 'a search found no twins'})"
            )
        if self.twins:
            return f"not identified, though the rank is full: {twins_text(self.twins)}"
        size = f"{plural(len(self.parameters), 'parameter')} but rank {self.rank}"
        return f"not identified, with {size}: {'; '.join(map(trade_off_text, self.trade_offs))}"

    def explanation(self) -> list[str]:
        """The findings in plain words, with a cure."""
        lines = [self.summary()]
        trading = {name for group in self.trade_offs for name in group}
        if trading and (others := [name for name in self.parameters if name not in trading]):
            lines.append(f"not affected, and so at least locally identified: {listing(others)}")
        if self.cure:
            constraints, lossless = self.cure
            price = "keeps every distribution" if lossless else "is a real restriction"
            lines.append(f"a cure that {price}: where {constraints}")
        return lines


def identify(model: Model) -> Identification:
    rank, trade_offs = generic_rank(model.equations, model.parameters)
    searched = not trade_offs and bool(unproven(model))
    twins = _twins(model) if searched else None
    method = "numerical" if searched else "exact"
    return Identification(model, model.parameters, rank, trade_offs, twins, method)


def trade_off_text(group: Iterable[str]) -> str:
    names = list(group)
    return (
        f"{listing(names)} {'trade off' if len(names) > 1 else 'has no effect on any probability'}"
    )


def twins_text(twins: Twins) -> str:
    moved = [x for x in twins.first if abs(twins.first[x] - twins.second[x]) > 1e-4]
    first, second = (", ".join(f"{x} = {point[x]:.3g}" for x in moved) for point in twins)
    rest = ", ".join(f"{x} = {value:.3g}" for x, value in twins.first.items() if x not in moved)
    if len(twins.first) - len(moved) > 4:
        rest = "the others have certain values"
    return f"{first} predicts the same as {second}{rest and ' when ' + rest}"


def _design(model: Model) -> Design:
    return Design.of(model, [1] * len(model.trees))


def _twins(model: Model) -> Twins | None:
    design, rng = _design(model), np.random.default_rng(0)
    integrand = Integrand(design)
    if integrand.dimensions > 6:
        integrand.adapt(rng, budget=1e9)
    return overlap(design, integrand, 5e-4, rng, budget=3e9, first_only=True).twins


def _cure_twins(model: Model, twins: Twins) -> tuple[str, bool] | None:
    first, second = twins
    halves = [
        Relation(x, "<", Fraction(1, 2)) for x in first if (first[x] < 0.5) != (second[x] < 0.5)
    ]
    swaps = [
        Relation(x, "<", y)
        for x, y in itertools.combinations(first, 2)
        if (first[x] < first[y]) != (second[x] < second[y])
    ]
    for relation in [*halves, *swaps][:8]:
        try:
            candidate = where(model, [relation])
        except MptError:
            continue
        if not _twins(candidate):
            return relations_text([relation]), nested(model, candidate).verdict == Verdict.HOLDS
    return None
