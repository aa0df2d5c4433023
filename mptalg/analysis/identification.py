"""Which parameters a model identifies, which trade off, and which constraints would cure it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple

import attrs

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.algebra.symmetry import HALF, inner_point
from mptalg.analysis.equivalence import nested
from mptalg.analysis.reduction import reduce
from mptalg.analysis.twins import search_twins, twins_text
from mptalg.core.constraints import Relation, relations_text
from mptalg.core.evidence import Evidence, Verdict
from mptalg.core.model import Model
from mptalg.errors import MptError, UnavailableError, listing, plural
from mptalg.numeric.fia.overlap import Twins
from mptalg.symbolic.formulas.inverses import quick_inverse, thorough_inverse
from mptalg.symbolic.identification import exact_twins
from mptalg.symbolic.identification.deficiency import trade_off
from mptalg.symbolic.identification.losses import Losses, losses
from mptalg.symbolic.proofs.certificates import NonIdentification, Step, Twin
from mptalg.symbolic.rank import generic_rank
from mptalg.symbolic.volumes.decomposition import decompose

# Each constraint that is tried against twins costs a whole search for them.
_MOST_TRIED = 8
# More ties and faces would bury the ties, which come first.
_MOST_NAMED = 16
_PRICES = {
    True: "keeps every distribution",
    False: "is a real restriction",
    None: "may be a real restriction",
}


class Cure(NamedTuple):
    constraints: str
    lossless: bool | None
    """Whether they keep every distribution; None if that is undecided."""


@attrs.frozen(slots=False)
class Identification:
    model: Model = attrs.field(repr=False)
    parameters: tuple[str, ...]
    rank: int
    trade_offs: tuple[tuple[str, ...], ...]
    """Groups of parameters that can move together without changing any probability."""
    twins: Twins | None
    """For a many-to-one model of full rank, two points with the same distribution."""
    evidence: Evidence
    cause: str = ""
    """Why it is undecided, if it is."""
    certificate: tuple[Step, ...] | NonIdentification | None = attrs.field(
        default=None, repr=False, eq=False
    )
    """If the verdict is proved, what has passed the checker."""

    @property
    def verdict(self) -> Verdict:
        """On whether almost every distribution comes from one parameter point only."""
        if self.trade_offs or self.twins:
            return Verdict.REFUTED
        return Verdict.UNDECIDED if self.cause else Verdict.HOLDS

    @property
    def identified(self) -> bool:
        """The verdict as true or false. An undecided one raises `UnavailableError`."""
        if self.verdict == Verdict.UNDECIDED:
            raise UnavailableError(f"whether the model is identified is {self.summary()}")
        return self.verdict == Verdict.HOLDS

    @property
    def method(self) -> str:
        return self.evidence.method

    @property
    def lost_on(self) -> tuple[str, ...]:
        """For an identified model, ties and faces on which it is proved not to be: `D1 = D2`."""
        return tuple(relations_text([relation]) for relation in self._losses.relations)

    @cached_property
    def _losses(self) -> Losses:
        if self.verdict != Verdict.HOLDS:
            return Losses((), complete=True)
        return losses(self.model, self.certificate if isinstance(self.certificate, tuple) else None)

    @cached_property
    def exact_twins(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """If they are proved, the `twins` as SymPy numbers: fractions, or roots of a polynomial."""
        if not isinstance(self.certificate, Twin):
            return None
        from mptalg.symbolic.map_expressions import twins_of

        return twins_of(self.certificate)

    @cached_property
    def cure(self) -> Cure | None:
        """Constraints that remove the fault, if any are found."""
        if self.twins:
            return _cure_twins(self.model)
        return _cure_rank(self.model) if self.trade_offs else None

    def summary(self) -> str:
        if self.verdict == Verdict.UNDECIDED:
            return f"undecided, though the rank is full: {self.cause}"
        if self.verdict == Verdict.HOLDS:
            proved = self.evidence == Evidence.PROVED
            return f"generically identified ({'proved' if proved else 'a search found no twins'})"
        if self.twins:
            return f"not identified, though the rank is full: {twins_text(self.twins)}"
        size = f"{plural(len(self.parameters), 'parameter')} but rank {self.rank}"
        return f"not identified, with {size}: {'; '.join(map(trade_off_text, self.trade_offs))}"

    def _losses_text(self) -> str:
        if not self.lost_on:
            return "the model is too large to try each tie and face for a loss of identification"
        text = "; ".join(self.lost_on[:_MOST_NAMED])
        if len(self.lost_on) > _MOST_NAMED:
            text += f"; and {len(self.lost_on) - _MOST_NAMED} more"
        rest = "" if self._losses.complete else " (the model is too large to try them all)"
        return f"identification is lost on each of these ties and faces: {text}{rest}"

    def explanation(self) -> list[str]:
        """The findings in plain words, with a cure."""
        lines = [self.summary()]
        if self.lost_on or not self._losses.complete:
            lines.append(self._losses_text())
        trading = {name for group in self.trade_offs for name in group}
        if trading and (others := [name for name in self.parameters if name not in trading]):
            lines.append(f"not affected, and so at least locally identified: {listing(others)}")
        if self.cure:
            lines.append(
                f"a cure that {_PRICES[self.cure.lossless]}: where {self.cure.constraints}"
            )
        return lines


def identify(model: Model) -> Identification:
    rank, trade_offs = generic_rank(model.equations, model.parameters)
    answer = partial(Identification, model, model.parameters, rank, trade_offs)
    if trade_offs:
        proof = trade_off(model, trade_offs)
        return answer(None, Evidence.PROVED if proof else Evidence.NUMERICAL, certificate=proof)
    unknown = set(model.parameters) - quick_inverse(model).fixed
    twin = None
    if unknown:
        twin = exact_twins.by_symmetry(model, unknown) or exact_twins.by_solving(model, unknown)
    if not twin:
        if (found := thorough_inverse(model)).fixed >= unknown:
            return answer(None, Evidence.PROVED, certificate=found.steps)
        twins, doubt = _searched(model)
        twin = twins and exact_twins.by_solving(model, unknown, twins.first)
        if not twin:
            return answer(twins, Evidence.NUMERICAL, doubt)
    pair = (
        {x: float(p[x]) for x in model.parameters}
        for p in (twin.point, exact_twins.second_point(twin))
    )
    return answer(Twins(*pair), Evidence.PROVED, certificate=twin)


def _searched(model: Model) -> tuple[Twins | None, str]:
    """The twins that the search of C_FIA finds in a part, or else why it did not converge."""
    doubt = ""
    for part in _parts(model):
        if (search := search_twins(part)).twins:
            others = inner_point(model.constraints, model.parameters)
            return Twins(*(others | point for point in search.twins)), ""
        doubt = doubt or search.doubt
    return None, doubt


def trade_off_text(group: Iterable[str]) -> str:
    names = list(group)
    return (
        f"{listing(names)} {'trade off' if len(names) > 1 else 'has no effect on any probability'}"
    )


def _design(model: Model) -> Design:
    return Design.of(model, [1] * len(model.trees))


def _parts(model: Model) -> list[Model]:
    """Those that C_FIA integrates. Twins of the model are twins of one of them."""
    return [part.model for part in decompose(_design(model)).parts]


def _cure_rank(model: Model) -> Cure | None:
    reachable = _design(model).model
    fixed = [Relation(x, "=", HALF) for x in model.parameters if x not in reachable.parameters]
    if found := reduce(reachable).found:
        return Cure(relations_text([*found.relations, *fixed]), True)
    if found := reduce(reachable, lossless=False).found:
        lossless = _keeps_all(reachable, found.model)
        return Cure(relations_text([*found.relations, *fixed]), lossless)
    return None


def _cure_twins(model: Model) -> Cure | None:
    relations: list[Relation] = []
    lossless: set[bool | None] = set()
    for whole in _parts(model):
        cuts = search_twins(whole).cuts
        part = where(whole, cuts)
        relations += cuts
        if (search := search_twins(part)).doubt:
            return None
        if search.twins:
            if (relation := _separating(part, search.twins)) is None:
                return None
            relations.append(relation)
            lossless.add(_keeps_all(part, where(part, [relation])))
    if False in lossless:
        return Cure(relations_text(relations), False)
    return Cure(relations_text(relations), None if None in lossless else True)


def _separating(model: Model, twins: Twins) -> Relation | None:
    """A constraint that only one of these twins obeys, and that leaves no others."""
    first, second = twins
    halves = [Relation(x, "<", HALF) for x in first if (first[x] < HALF) != (second[x] < HALF)]
    swaps = [
        Relation(x, "<", y)
        for x, y in itertools.combinations(first, 2)
        if (first[x] < first[y]) != (second[x] < second[y])
    ]
    for relation in [*halves, *swaps][:_MOST_TRIED]:
        try:
            candidate = where(model, [relation])
        except MptError:
            continue
        search = search_twins(candidate)
        if not search.twins and not search.doubt:
            return relation
    return None


def _keeps_all(model: Model, restricted: Model) -> bool | None:
    answer = nested(model, restricted)
    return None if answer.verdict == Verdict.UNDECIDED else answer.holds
