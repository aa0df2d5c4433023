"""Faces of full rank that together have all distributions of a model without full rank.

The points with one distribution form curves or surfaces. Unless these close inside the region,
they end on faces with as many dimensions as the model has rank. Such faces are found from sampled
points that no face has yet, and slices through the inside stand in where the curves do close.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.constraints import UNIT, Relation, relations_text
from mptalg.core.model import Model
from mptalg.errors import MptError, plural
from mptalg.numeric.fia.faces import ROUNDS, Face, points_near_faces, spread_points
from mptalg.numeric.fia.fibre import Block, blocks_of
from mptalg.numeric.fia.integral import rough_log_integral
from mptalg.numeric.fia.outside import Piece
from mptalg.symbolic.formulas.inverses import unsolved
from mptalg.symbolic.rank import Rank, generic_rank

LEAST_POINTS = 2048
"""A part that none of them has hit is too small to matter at the default tolerance."""
# Nominal nanoseconds: for all blocks, and for setting up a face, for each of its branches.
_BUDGET, _PER_BRANCH = 2e10, 5e4
# Points near the faces, where slivers begin: their number, and their least distances.
_NEAR_POINTS, _DEEPEST_POWERS = 512, (-2, -4)
# Facets are compared on so many points, and in so few rounds unless none of them has any.
_PROBES, _QUICK_ROUNDS = 48, 2
_MOST_FACES = 64
# More faces than this would bury the rest of a note.
_MOST_NAMED = 5
# A slice lies at a fraction with this denominator of its parameter's range.
_SLICE_GRID = 1024


class Cover(NamedTuple):
    faces: tuple[tuple[Face, ...], ...]
    """For each block without full rank, in the order in which they count."""
    points: int
    missed: float
    """The share of so many points, spread over the model, that no face was seen to have."""

    @property
    def size(self) -> int:
        """The faces of the whole model, each of which takes one face of every block."""
        return math.prod(map(len, self.faces))

    def text(self) -> str:
        text = f"the union of {plural(self.size, 'face')} of its region"
        if sum(map(len, self.faces)) <= _MOST_NAMED:
            lists = (" | ".join(relations_text(f.relations) for f in faces) for faces in self.faces)
            text += f" ({') and ('.join(lists)})"
        share = f"all but {self.missed:.2%}" if self.missed else "all"
        return f"{text}, which had the distributions of {share} of {self.points:,} sampled points"

    def pieces(self, design: Design) -> Iterator[Piece]:
        for choice in itertools.product(*(range(len(faces)) for faces in self.faces)):
            model = _on_faces(design.model, (faces[k] for faces, k in zip(self.faces, choice)))
            if model is None:
                continue
            face, ties = Design.of(model, design.sizes), dict(model.constraints.equalities)
            yield Piece(
                face,
                [ties.get(name, name) for name in design.parameters],
                [earlier for faces, k in zip(self.faces, choice) for earlier in faces[:k]],
                blocks_of(face.model, unsolved(face.model)),
            )


@functools.lru_cache(maxsize=64)
def cover(model: Model, points: int = LEAST_POINTS) -> Cover:
    """For the model of a `Design`. Neither sample sizes nor a seed can change the answer."""
    trading = {x for group in _rank(model).trade_offs for x in group}
    blocks = [block for block in blocks_of(model, unsolved(model)) if trading & set(block.names)]
    rng = np.random.default_rng(0)
    spread = spread_points(model, points, rng)
    theta = np.vstack([spread, points_near_faces(model, _NEAR_POINTS, _DEEPEST_POWERS, rng)])
    searches = [_Search(model, block, theta, points, rng) for block in blocks]
    for search in searches:
        search.run(_BUDGET / len(blocks))
    covered = np.all([search.covered[:points] for search in searches], axis=0)
    faces = _largest_first(model, [search.faces for search in searches], rng)
    return Cover(faces, points, float(1 - covered.mean()))


def _largest_first(
    model: Model, faces: Sequence[Sequence[Face]], rng: np.random.Generator
) -> tuple[tuple[Face, ...], ...]:
    """The first face of a block needs no test of what others have, which is the costly part."""

    def size(face: Face) -> float:
        chosen = (face if face in own else own[0] for own in faces)
        found = _on_faces(model, chosen)
        return (
            rough_log_integral(Design.of(found, [1] * len(model.trees)), rng)
            if found
            else -math.inf
        )

    if not all(faces):
        return tuple(map(tuple, faces))
    return tuple(tuple(sorted(own, key=size, reverse=True) if own[1:] else own) for own in faces)


def _on_faces(model: Model, faces: Iterable[Face]) -> Model | None:
    """None if faces of two blocks leave no room for a parameter that is ordered with both."""
    try:
        return where(model, [relation for face in faces for relation in face.relations])
    except MptError:
        return None


def _rank(model: Model) -> Rank:
    return generic_rank(model.equations, model.parameters)


class _Step(NamedTuple):
    """A face on the way down, with the model that it stands for."""

    face: Face
    model: Model


class _Search:
    """The faces of one block. The first `spread` rows of θ stand for the model as a whole."""

    def __init__(
        self, model: Model, block: Block, theta: Floats, spread: int, rng: np.random.Generator
    ) -> None:
        self._model, self._block, self._theta, self._spread = model, block, theta, spread
        self._rng, self._spent = rng, 0.0
        self._steps: dict[frozenset[Relation], _Step | None] = {}
        self._rank = _rank(model).rank
        self.faces: list[Face] = []
        self.covered = np.zeros(len(theta), np.bool_)

    def run(self, budget: float) -> None:
        tried = np.zeros(len(self._theta), np.bool_)
        while len(rows := np.flatnonzero(~self.covered & ~tried)):
            if self._spent > budget or len(self.faces) == _MOST_FACES:
                return
            work.report("Covering the model with faces", len(self.faces))
            # A no takes all starts, so only the points that may lead to a new face get many.
            probes = rows[:_PROBES]
            for known in self.faces:
                self._mark(known, probes[~self.covered[probes]], ROUNDS - 1)
            if not len(probes := probes[~self.covered[probes]]):
                continue
            face, probes = self._descend(probes)
            tried[probes] = True
            if face:
                self.covered[probes] = True
                if face not in self.faces:
                    self.faces.append(face)
                    self._mark(face, np.flatnonzero(~self.covered), _QUICK_ROUNDS)

    def _mark(self, face: Face, rows: Ints, rounds: int) -> None:
        self.covered[rows] = self._has(face, rows, rounds)

    def _descend(self, rows: Ints) -> tuple[Face | None, Ints]:
        """A face of full rank and the rows that it has, or else the rows that led nowhere."""
        model, relations, face = self._model, tuple[Relation, ...](), None
        while groups := [g for g in _rank(model).trade_offs if g[0] in self._block.names]:
            group = min(groups, key=len)
            facets = [(*relations, relation) for relation in _facets(model, group)]
            best = self._best(facets, rows, _QUICK_ROUNDS) or self._best(facets, rows, ROUNDS - 2)
            # Rounding can defeat the test at a point near a corner, which needs no slice.
            if not best and rows[0] < self._spread:
                slices = [(*relations, x) for x in self._slices(model, group, rows[0])]
                best = self._best(slices, rows, ROUNDS - 2)
            if not best:
                return None, rows
            (face, model), rows = best
            relations = face.relations
        return face, rows

    def _best(
        self, candidates: Sequence[tuple[Relation, ...]], rows: Ints, rounds: int
    ) -> tuple[_Step, Ints] | None:
        """The candidate that has most of these rows, and those."""
        scored = []
        for step in filter(None, map(self._step, candidates)):
            has = rows[self._has(step.face, rows, rounds)]
            if len(has) == len(rows) and _rank(step.model).rank == self._rank:
                return step, has
            scored.append((step, has))
        scored.sort(key=lambda pair: -len(pair[1]))
        full = (x for x in scored if len(x[1]) and _rank(x[0].model).rank == self._rank)
        return next(full, None)

    def _step(self, relations: tuple[Relation, ...]) -> _Step | None:
        """None if the relations leave no room for the other parameters."""
        if (key := frozenset(relations)) not in self._steps:
            self._spent += _PER_BRANCH * sum(map(len, self._block.cells))
            try:
                model = where(self._model, relations)
            except MptError:
                self._steps[key] = None
            else:
                self._steps[key] = _Step(Face(self._block, relations, model.constraints), model)
        return self._steps[key]

    def _has(self, face: Face, rows: Ints, rounds: int) -> Flags:
        membership = face.test(self._theta[rows], range(rounds), self._rng)
        self._spent += membership.spent
        return membership.found

    def _slices(self, model: Model, group: Sequence[str], row: int) -> Iterator[Relation]:
        for name in group:
            low, high = model.constraints.ranges.get(name, UNIT)
            value = Fraction(self._theta[row, self._model.parameters.index(name)])
            place = Fraction(round(_SLICE_GRID * (value - low) / (high - low)), _SLICE_GRID)
            yield Relation(name, "=", low + (high - low) * place)


def _facets(model: Model, group: Sequence[str]) -> Iterator[Relation]:
    """The constraints that can stop these parameters as they trade off."""
    for name in reversed(group):
        yield from (Relation(name, "=", end) for end in model.constraints.ranges.get(name, UNIT))
    for low, high in model.constraints.order:
        if low in group or high in group:
            yield Relation(low, "=", high) if low in group else Relation(high, "=", low)
