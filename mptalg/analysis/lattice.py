"""A family of models: its classes of equivalent models, their order, ranks and complexities."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from mptalg.analysis import complexity
from mptalg.analysis.complexity import Complexity
from mptalg.analysis.hierarchy import Hierarchy
from mptalg.analysis.identification import identify
from mptalg.core import limits, work
from mptalg.core.alignment import alignment, distinctly_named
from mptalg.core.checks import generator
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row, Tabular
from mptalg.errors import UnavailableError, concerning, listing


@attrs.frozen
class Member:
    """One model of a lattice. Other models are given by their names."""

    model: Model = attrs.field(repr=False)
    rank: int
    identified: bool | None
    """None if that is undecided."""
    equivalent: tuple[str, ...]
    covers: tuple[str, ...]
    """The largest models properly inside it."""
    undecided: tuple[str, ...]
    """The models whose relation to it could not be decided."""
    evidence: Evidence
    fia: Complexity | None
    notes: tuple[str, ...]


@attrs.frozen(repr=False)
class Lattice(Tabular):
    members: Sequence[Member]
    tests: int
    """How many ordered pairs were tested. The others follow by transitivity."""
    measured: bool
    """Whether sample sizes were given, and so C_FIA was asked for."""

    @property
    def models(self) -> dict[str, Model]:
        return {member.model.name: member.model for member in self.members}

    @property
    def classes(self) -> list[list[Member]]:
        """The equivalent models together."""
        classes: dict[frozenset[str], list[Member]] = {}
        for member in self.members:
            classes.setdefault(frozenset([member.model.name, *member.equivalent]), []).append(
                member
            )
        return list(classes.values())

    @property
    def complete(self) -> bool:
        """Whether every question has an answer."""
        return not any(member.notes for member in self.members)

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def __len__(self) -> int:
        return len(self.members)

    def rows(self) -> Iterator[Row]:
        for member in self.members:
            row: Row = {
                "model": member.model.name,
                "rank": member.rank,
                "identified": member.identified,
                "equivalent": list(member.equivalent),
                "covers": list(member.covers),
                "evidence": str(member.evidence),
            }
            if self.measured:
                row["fia"] = None if member.fia is None else member.fia.value
                row["error"] = None if member.fia is None else member.fia.error
            yield row | {"notes": member.notes}


def lattice(models: Sequence[Model], n: Sizes | None, tol: float | None, seed: int) -> Lattice:
    """`n` follows the trees of the first model."""
    generator(seed)
    limits.LATTICE.check(len(models))
    models = distinctly_named(models)
    sizes = [_sizes_for(model, models[0], n) for model in models]
    found = [identify(model) for model in models]
    hierarchy = Hierarchy(models, [one.rank for one in found], seed)
    verdicts = [one.verdict for one in found]
    values: dict[int, Complexity | str] = {}
    members = []
    for k, model in enumerate(models):
        work.report("Measuring models", k, len(models))
        alike, undecided = hierarchy.equivalents(k), hierarchy.undecided(k)
        notes = [found[k].summary()] if verdicts[k] == Verdict.UNDECIDED else []
        if undecided:
            notes.append(
                f"its relation to {listing(models[i].name for i in undecided)} is undecided"
            )
        value = None
        # An identified model of the class is by far the quickest to measure.
        best = min(alike, key=lambda i: (verdicts[i] != Verdict.HOLDS, len(models[i].parameters)))
        if (design := sizes[best]) is not None:
            if best not in values:
                values[best] = _fia(models[best], design, tol, seed)
            value = values[best]
        members.append(
            Member(
                model,
                found[k].rank,
                None if verdicts[k] == Verdict.UNDECIDED else found[k].identified,
                equivalent=tuple(models[i].name for i in alike if i != k),
                covers=tuple(models[i].name for i in hierarchy.covers(k)),
                undecided=tuple(models[i].name for i in undecided),
                evidence=weakest(found[k].evidence, hierarchy.evidence(k)),
                fia=value if isinstance(value, Complexity) else None,
                notes=(*notes, value) if isinstance(value, str) else tuple(notes),
            )
        )
    return Lattice(members, hierarchy.tests, n is not None)


def _sizes_for(model: Model, first: Model, n: Sizes | None) -> Sizes | None:
    """Models of the same data may name and order their trees differently."""
    order = alignment(first, model)
    if n is None:
        return None
    with concerning(first.name):
        size = dict(zip(first.layout, first.sizes(n)))
    return {tree: size[first.cells[j][0]] for (tree, _), j in zip(model.cells, order)}


def _fia(model: Model, n: Sizes, tol: float | None, seed: int) -> Complexity | str:
    """The value, or why there is none."""
    try:
        return complexity.fia(model, n, tol, seed)
    except UnavailableError as error:
        return f"no C_FIA: {error.reason}"
