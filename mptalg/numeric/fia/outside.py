"""The share of a face's Fisher measure whose distributions no earlier face has."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import LANES, Bits, Flags, Floats
from mptalg.core.constraints import Operand
from mptalg.numeric import sobol
from mptalg.numeric.fia.faces import ROUNDS, Face
from mptalg.numeric.fia.fibre import Block
from mptalg.numeric.fia.integral import REPLICATES, Estimate
from mptalg.numeric.fia.integrand import Integrand, Sample
from mptalg.numeric.fia.overlap import thinned
from mptalg.numeric.region import points_in, region_of

# Replicates of LANES points, on which the rounds of the tests are chosen.
_PILOT_REPLICATES = 8
# All faces get so many rounds before any gets more. In the pilot, only as many points go on as the
# budget allows, but no fewer than these.
_CHEAP_ROUNDS, _LEAST_PILOT = 2, 32
# A chunk of work: its nominal nanoseconds, and the most coordinates that it may hold.
_CHUNK, _CHUNK_COORDINATES = 3e7, 2**19


class Piece(NamedTuple):
    """A face of the whole model, and the faces of its blocks that count before its own."""

    design: Design
    meanings: Sequence[Operand]
    """What each parameter of the whole model stands for on this face."""
    earlier: Sequence[Face]
    blocks: Sequence[Block]
    """Those of the design, in which it may have twins."""


class Outside:
    """Points of a face, whose weight is 0 where an earlier face has their distribution.

    The tests get as many rounds as leave about the share `tol` of the face's points unfound.
    """

    def __init__(
        self, piece: Piece, face: Integrand, tol: float, rng: np.random.Generator, budget: float
    ) -> None:
        self._piece, self._face = piece, face
        self.design, self.parameters = piece.design, face.parameters
        self.dimensions, self.cost = face.dimensions, face.cost
        self._region = region_of(piece.design.model.constraints, self.parameters)
        self._rounds, self.spent = 0, 0.0
        self.missed = 0.0
        """The share of the face that the tests are likely to miss."""
        if piece.earlier:
            self._choose_rounds(tol, rng, budget)

    def _choose_rounds(self, tol: float, rng: np.random.Generator, budget: float) -> None:
        keys = sobol.keys(rng, _PILOT_REPLICATES, self.dimensions)
        log_weight, theta = self._thinned(self._face.sample(keys, 0, LANES, keep=True), rng)
        log_weight = log_weight[np.isfinite(log_weight)]
        weight = np.exp(log_weight - np.logaddexp.reduce(log_weight))
        full_test = 2 ** (ROUNDS - 1) * sum(face.start_cost for face in self._piece.earlier)
        most = max(_LEAST_PILOT, int(budget / full_test))
        shares, costs, points = np.zeros(ROUNDS), np.zeros(ROUNDS), float(_PILOT_REPLICATES * LANES)
        for k in range(ROUNDS):
            if k == _CHEAP_ROUNDS and len(theta) > most:
                chosen, scale = rng.permutation(len(theta))[:most], len(theta) / most
                theta, weight, points = theta[chosen], weight[chosen] * scale, points / scale
            found, spent = self._found(theta, range(k, k + 1), rng)
            shares[k], costs[k] = weight[found].sum(), spent / points
            theta, weight = theta[~found], weight[~found]
            self.spent += spent
        # What the last round still finds stands for what no round does.
        later = shares.sum() - shares.cumsum() + shares[-1]
        enough = np.flatnonzero(later <= tol)
        # One more round, since the pilot is too small to show rare misses.
        self._rounds = min(int(enough[0]) + 2, ROUNDS) if len(enough) else ROUNDS
        self.missed = max(float(later[self._rounds - 1]), 0)
        self.cost += costs[: self._rounds].sum()

    def _found(self, theta: Floats, rounds: range, rng: np.random.Generator) -> tuple[Flags, float]:
        """Which rows an earlier face has, and the cost of finding out."""
        found, spent = np.zeros(len(theta), np.bool_), 0.0
        for face in self._piece.earlier:
            rest = np.flatnonzero(~found)
            found[rest], cost = face.test(theta[rest], rounds, rng)
            spent += cost
        return found, spent

    def _thinned(self, sample: Sample, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The new weights, and a row of the whole model's parameters for each that is not 0."""
        log_weight = sample.log_weight
        if np.isfinite(log_weight).any():
            log_weight = thinned(log_weight, rng)
        warped = sample.warped[:, np.isfinite(log_weight).ravel()]
        own = dict(zip(self.parameters, points_in(self._region, warped).T))
        theta = np.empty((warped.shape[1], len(self._piece.meanings)))
        for s, meaning in enumerate(self._piece.meanings):
            theta[:, s] = own[meaning] if isinstance(meaning, str) else float(meaning)
        return log_weight, theta

    def classify(self, keys: Bits, first: int, count: int) -> tuple[Sample, Flags]:
        """Points of the whole face, and for each whether an earlier face has it."""
        sample = self._face.sample(keys, first, count, keep=True)
        rng = np.random.default_rng([first, *keys[0].ravel()])
        log_weight, theta = self._thinned(sample, rng)
        cheap = min(self._rounds, _CHEAP_ROUNDS)
        found, _ = self._found(theta, range(cheap), rng)
        if self._rounds > cheap:
            found[~found], _ = self._found(theta[~found], range(cheap, self._rounds), rng)
        taken = np.zeros(log_weight.shape, np.bool_)
        taken[np.isfinite(log_weight)] = found
        return sample._replace(log_weight=log_weight), taken

    def sample(self, keys: Bits, first: int, count: int, keep: bool = False) -> Sample:
        sample, taken = self.classify(keys, first, count)
        return sample._replace(log_weight=np.where(taken, -np.inf, sample.log_weight))


class Share:
    """Running sums for the share that is outside. Faces that hardly overlap need few points."""

    def __init__(self, outside: Outside, rng: np.random.Generator) -> None:
        self.outside, self.count = outside, 0
        self._keys = sobol.keys(rng, REPLICATES, outside.dimensions)
        # In logarithms, for each replicate: the weights outside, all weights, and their squares.
        self._logs = np.full((REPLICATES, 3), -np.inf)

    def extend_to(self, count: int) -> None:
        points = min(_CHUNK / self.outside.cost, _CHUNK_COORDINATES / self.outside.dimensions)
        most = max(LANES, int(points) // LANES * LANES)
        groups = work.slices(REPLICATES, max(1, most // (count - self.count)))
        starts = range(self.count, count, most)
        chunks = [(group, start, min(most, count - start)) for start in starts for group in groups]
        for group, logs in work.spread(self._chunk, chunks, "Comparing faces", len(chunks)):
            self._logs[group] = np.logaddexp(self._logs[group], logs)
        self.count = count

    def _chunk(self, chunk: tuple[slice, int, int]) -> tuple[slice, Floats]:
        group, start, count = chunk
        (log_weight, _, _), taken = self.outside.classify(self._keys[group], start, count)
        terms = np.array([np.where(taken, -np.inf, log_weight), log_weight, 2 * log_weight])
        if not math.isfinite(top := log_weight.max()):
            return group, terms[:, :, 0].T
        scales = top * np.array([1, 1, 2])
        with np.errstate(divide="ignore"):
            return group, np.log(np.exp(terms - scales[:, None, None]).sum(axis=2)).T + scales

    def estimate(self) -> Estimate:
        """The share itself, and not its logarithm, as it may be 0."""
        if not math.isfinite(top := self._logs[:, 1].max()):
            return Estimate(1 / 2, 1 / 2)
        outside, whole, squares = np.exp(self._logs - top * np.array([1, 1, 2])).T
        share = outside.sum() / whole.sum()
        spread = ((outside - share * whole) / whole.mean()).std(ddof=1) / math.sqrt(REPLICATES)
        # A part of the face that none of n points has hit may still hold one in n.
        return Estimate(float(share), math.hypot(spread, squares.sum() / whole.sum() ** 2))
